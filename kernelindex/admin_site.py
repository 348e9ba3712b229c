"""Makes Django's admin use `ModerationSite`. That needs the models, which a module of app settings cannot import."""

from django.contrib.admin.apps import AdminConfig


class ModerationConfig(AdminConfig):
    default_site = "kernelindex.moderation_site.ModerationSite"
