"""Running a submission to a GPU MODE task. The supervisor imports only `cases` and `subject`, which need no PyTorch."""
