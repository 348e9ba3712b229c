"""A task's folder and a submission, as the manifests of something to measure."""

from pathlib import Path

from kernelindex_kit.harness.subjects import Subject, reading
from kernelindex_kit.importers.gpumode_checkout import TaskFolders
from kernelindex_kit.importers.gpumode_task import why_task_cannot_run
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.records.errors import RecordError


def task_subject(task_file: Path, submission: Path | None, *, case: int | None, tests: bool) -> Subject:
    """Without a submission, the task's reference is measured. `case` picks one line, counting from 1."""
    try:
        tree = FileTree(task_file, untrusted=False)
        records = TaskFolders(tree).records(tree.root)
        if reason := why_task_cannot_run(records.task):
            raise RecordError(reason)
        workload = records.workload(case=case, tests=tests)
    except RecordError as error:
        raise RecordError(f"{task_file}: {error}") from None
    if not submission:
        code = records.baseline()
        return Subject(records.operation, workload, code.implementation, code.files)
    with reading(submission) as text:
        code = records.submission(text, submission.name)
    return Subject(records.operation, workload, code.implementation, code.files)
