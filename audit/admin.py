"""The audit trail has pages to read it, and none to change it."""

from django.contrib import admin

from audit.console import views
from audit.console.pages import ConsoleAdmin
from audit.models import ItemRecord, Revision


@admin.register(ItemRecord)
class ItemRecordAdmin(ConsoleAdmin):
    pages = [
        ("", "changelist", views.ItemRecordsPage),
        ("object/", "object", views.ObjectHistoryPage),
        ("<int:pk>/change/", "change", views.ItemRecordPage),
    ]


@admin.register(Revision)
class RevisionAdmin(ConsoleAdmin):
    pages = [
        ("", "changelist", views.RevisionsPage),
        ("<int:pk>/change/", "change", views.RevisionPage),
    ]
