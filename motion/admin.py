"""Other apps' pages: accounts get Unfold's look, and django-q2's go."""

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django_q import admin as queue_admin
from unfold import forms
from unfold.admin import ModelAdmin

# These pages let their user run any Python function.
admin.site.unregister(
    [queue_admin.Schedule, queue_admin.Success, queue_admin.Failure, queue_admin.OrmQ]
)
admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, ModelAdmin):
    form = forms.UserChangeForm
    add_form = forms.UserCreationForm
    change_password_form = forms.AdminPasswordChangeForm


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, ModelAdmin):
    pass
