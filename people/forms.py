from typing import Any

from django import forms

from accounts.models import Scope, User


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as “nightly CI”.")
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one thing that the token may do."},
    )

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.user = user

    def clean_name(self) -> str:
        """Names are unique. So reloading the page that shows a new token does not make a second one."""
        name: str = self.cleaned_data["name"]
        if self.user.tokens.filter(name=name, revoked_at=None).exists():
            raise forms.ValidationError("You have a token of this name. Revoke it, or choose another name.")
        return name
