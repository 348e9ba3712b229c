"""The forms for submitting results, and for correcting a published run."""

import datetime
from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.core.validators import ProhibitNullCharactersValidator, RegexValidator
from django.utils.datastructures import MultiValueDict

from kernelindex_kit.importers.columns import parse_answers
from kernelindex_kit.importers.dates import read_date
from kernelindex_kit.importers.limits import MIB, MOST_UPLOAD_BYTES
from kernelindex_kit.records.errors import RecordError
from runs.lookup import find_run, why_no_run
from runs.models import Run
from submissions.models import Submission

# It becomes the name of a file on disk. A leading dot would hide it from the importers.
_PLAIN_NAME = RegexValidator(r"^[^./\\][^/\\]*\Z", "A file's name cannot start with a dot or hold a slash.")
_LONGEST_NAME_BYTES = 250


class _DateField(forms.DateField):
    def to_python(self, value: Any) -> datetime.date | None:
        try:
            return read_date(value) if value else None
        except RecordError as error:
            raise forms.ValidationError(str(error)) from None


class _ColumnsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> dict[str, str]:
        # A browser sends every line break in a title as CRLF.
        answers = [answer.replace("\r\n", "\n") for answer in value or [] if answer]
        ProhibitNullCharactersValidator()("".join(answers))
        try:
            return parse_answers(answers)
        except RecordError as error:
            raise forms.ValidationError(str(error)) from None


class SubmissionForm(forms.ModelForm):  # type: ignore[type-arg]
    """After validation, `instance` and `kept_files` hold all that was acceptable, even where something else was not."""

    text = forms.CharField(
        label="Or paste a file", required=False, strip=False, widget=forms.Textarea({"rows": 6, "spellcheck": "false"})
    )
    text_name = forms.CharField(
        label="Name of the pasted file", required=False, max_length=50, validators=[_PLAIN_NAME]
    )
    level = forms.IntegerField(label="KernelBench level", required=False, min_value=1, max_value=99)
    supersedes = forms.CharField(label="Supersedes your run", required=False)
    date = _DateField(label="Date measured", required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    column = _ColumnsField(required=False)

    class Meta:
        model = Submission
        fields = [
            "text",
            "text_name",
            "gpu",
            "unit",
            "level",
            "precision",
            "timer",
            "date",
            "repeats",
            "note",
            "supersedes",
        ]
        widgets = {
            "gpu": forms.TextInput({"placeholder": "H100 PCIe"}),
            "unit": forms.TextInput({"placeholder": "ms"}),
            "note": forms.Textarea({"rows": 2}),
        }

    def __init__(self, *args: Any, stored_files: Mapping[str, bytes] | None = None, **kwargs: Any) -> None:
        """`stored_files` are those that the draft has so far."""
        super().__init__(*args, **kwargs)
        self._stored_files = stored_files or {}
        for name in ("precision", "timer"):
            menu = self.fields[name].widget
            menu.choices = [(value, label if value else "Choose…") for value, label in menu.choices]

    def clean_column(self) -> dict[str, str]:
        answers: dict[str, str] = self.cleaned_data["column"]
        self.instance.columns = answers
        return answers

    def clean_supersedes(self) -> Run | None:
        """Takes a run's id, its digest or the address of its page."""
        _, _, reference = self.cleaned_data["supersedes"].rstrip("/").rpartition("/")
        if not reference:
            return None
        run = find_run(reference)
        if not run:
            raise forms.ValidationError(why_no_run(reference))
        return run

    def clean(self) -> dict[str, Any]:
        assert isinstance(self.data, MultiValueDict) and isinstance(self.files, MultiValueDict)
        removed = self.data.getlist("remove")
        self.kept_files = {name: content for name, content in self._stored_files.items() if name not in removed}
        uploads = self.files.getlist("files")
        names = [str(upload.name) for upload in uploads]
        for upload in uploads:
            try:
                self._keep(upload, repeated=names.count(str(upload.name)) > 1)
            except forms.ValidationError as error:
                self.add_error(None, f"{upload.name}: {error.messages[0]}")
        has_something_to_read = self.kept_files or self.data.get("text", "").strip()
        if not has_something_to_read and not self.errors:
            self.add_error(None, "Choose a file or paste one.")
        return self.cleaned_data

    def _keep(self, upload: UploadedFile[bytes], *, repeated: bool) -> None:
        name = str(upload.name)
        _PLAIN_NAME(name)
        if len(name.encode()) > _LONGEST_NAME_BYTES:
            raise forms.ValidationError(f"A file's name can have at most {_LONGEST_NAME_BYTES} bytes.")
        if repeated:
            raise forms.ValidationError("Two files have this name. Upload their folders as one zip instead.")
        other_bytes = sum(len(content) for other, content in self.kept_files.items() if other != name)
        if other_bytes + (upload.size or 0) > MOST_UPLOAD_BYTES:
            raise forms.ValidationError(f"The limit for all files together is {MOST_UPLOAD_BYTES // MIB} MiB.")
        self.kept_files[name] = upload.read()


class CorrectionForm(forms.Form):
    """A retraction has a reason. A supersession has a successor, and is then confirmed."""

    reason = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))
    by = forms.CharField(required=False)
    confirmed = forms.BooleanField(required=False)
    undo = forms.BooleanField(required=False)
