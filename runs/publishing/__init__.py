"""Every write to the catalog. Each holds the catalog's lock, and leaves ranks and levels up to date."""
