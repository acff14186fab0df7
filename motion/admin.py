"""Accounts, each with a role; and the recipes, among the pages of jobs."""

import copy
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold import forms as unfold_forms
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminSelectWidget

from audit.roles import Role, give_role, role_of
from audit.templatetags.console import moment
from jobs import admin as jobs_admin
from jobs.models import Job
from motion.recipes import console as recipes

admin.site.unregister([User, Group, Job])


@admin.register(Job)
class JobAdmin(jobs_admin.JobAdmin):
    change_list_template = "recipes/changelist.html"
    pages = [
        *jobs_admin.JobAdmin.pages,
        ("recipes/", "recipes", recipes.Recipes),
        ("recipes/<slug:recipe>/", "recipe", recipes.Fill),
        ("recipes/<slug:recipe>/text/", "recipe_text", recipes.Text),
        ("recipes/<slug:recipe>/download/", "download_recipe", recipes.Download),
        ("recipes/<slug:recipe>/add/", "apply_recipe", recipes.Create),
    ]


class RoleForm(forms.Form):
    role = forms.ChoiceField(
        choices=Role,
        initial=Role.VIEWER,
        widget=UnfoldAdminSelectWidget,
        help_text="A viewer looks. An operator also edits and runs jobs. An administrator also "
        "edits connectors and accounts.",
    )


class NewUserForm(RoleForm, unfold_forms.UserCreationForm):
    pass


class UserForm(RoleForm, unfold_forms.UserChangeForm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.initial["role"] = role_of(self.instance) or Role.VIEWER


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, ModelAdmin):
    form, add_form = UserForm, NewUserForm
    change_password_form = unfold_forms.AdminPasswordChangeForm
    list_display = ["username", "email", "role", "is_active", "signed_in"]
    list_filter = ["is_active"]
    actions = None
    add_fieldsets = [(None, {"fields": ["username", "role", "password1", "password2"]})]
    fieldsets = [(None, {"fields": ["username", "password", "email", "role", "is_active"]})]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def role(self, user: User) -> str:
        return role.label if (role := role_of(user)) else "None"

    @admin.display(ordering="last_login")
    def signed_in(self, user: User) -> str:
        return moment(user.last_login)

    def get_form(self, request: HttpRequest, obj: Any = None, **options: Any) -> Any:  # type: ignore[override]
        """Nobody locks themselves out, so there is always an administrator."""
        form = super().get_form(request, obj, **options)
        if obj == request.user:
            form.base_fields = copy.deepcopy(form.base_fields)
            for name in ("role", "is_active"):
                form.base_fields[name].disabled = True
        return form

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def save_related(self, request: HttpRequest, form: Any, *arguments: Any) -> None:
        super().save_related(request, form, *arguments)
        give_role(form.instance, form.cleaned_data["role"])
