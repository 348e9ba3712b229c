"""The `spec` of each manifest kind. They are typed dicts so that an absent field stays absent when hashed."""
