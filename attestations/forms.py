"""What people type. The API passes its input through the same forms."""

from typing import Any

from django import forms
from django.core.validators import MaxLengthValidator, URLValidator

from attestations.models import LONGEST_TEXT, Category, NoteType
from attestations.times import read_time, spelt_time

MARKUP_HELP = "Markdown works: **bold**, `code`, ``` code blocks, lists, quotes and [links](https://…)."


class TextField(forms.CharField):
    """Its length is checked only here. With a `maxlength`, a browser would silently cut a pasted text."""

    def __init__(self, label: str, *, longest: int = LONGEST_TEXT, rows: int = 4, help_text: str = "") -> None:
        limit = MaxLengthValidator(longest, f"The limit is {longest:,} characters, and this has %(show_value)d.")
        super().__init__(label=label, help_text=help_text, validators=[limit], widget=forms.Textarea({"rows": rows}))

    def to_python(self, value: Any) -> str:
        text = super().to_python(value) or ""
        return text.replace("\r\n", "\n")


class TimeField(forms.Field):
    """Takes a time with its unit, or a whole number of nanoseconds from the API, and gives nanoseconds."""

    def to_python(self, value: Any) -> int | None:
        text = self.prepare_value(value or "").strip()
        return read_time(text) if text else None

    def prepare_value(self, value: Any) -> Any:
        return spelt_time(value) if isinstance(value, int) else value


class EvidenceField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            label="Evidence link (optional)",
            required=False,
            max_length=2000,
            validators=[URLValidator(["https"], message="Give a whole link that starts with https://.")],
            widget=forms.TextInput({"placeholder": "https://…", "inputmode": "url"}),
        )


class PostForm(forms.Form):
    """The base of these forms. It has no fields, so by itself it only confirms a step, such as a withdrawal."""

    def __init__(self, data: Any = None, *, initial: dict[str, Any] | None = None, name: str = "") -> None:
        super().__init__(data, initial=initial, auto_id=f"{name}-%s", label_suffix="")


class AttestationForm(PostForm):
    type = forms.ChoiceField(label="What did you find?", choices=NoteType.choices, widget=forms.RadioSelect)
    body = TextField("Your note", help_text=MARKUP_HELP)
    measured_ns = TimeField(
        label="Measured time (optional)", required=False, widget=forms.TextInput({"placeholder": "8.1 us"})
    )
    gpu = forms.CharField(
        label="Your GPU (optional)", required=False, max_length=200, widget=forms.TextInput({"list": "this-card"})
    )
    evidence_url = EvidenceField()

    def clean_gpu(self) -> str:
        return " ".join(self.cleaned_data["gpu"].split())


class MeasuredAttestationForm(AttestationForm):
    """For editing a note that has samples or an environment. Its time and GPU must match those, so they are fixed."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["measured_ns"].disabled = True
        self.fields["gpu"].disabled = True


class ReplyForm(PostForm):
    body = TextField("Your reply", rows=3, help_text=MARKUP_HELP)


class FlagForm(PostForm):
    reason = TextField("Why should a moderator look at it?", longest=1000, rows=2)


class ReportForm(PostForm):
    category = forms.ChoiceField(label="What is wrong?", choices=Category.choices, widget=forms.RadioSelect)
    body = TextField("Details")
    evidence_url = EvidenceField()
