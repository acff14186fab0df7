from django.db import models
from wagtail import blocks
from wagtail.api import APIField
from wagtail.documents.blocks import DocumentChooserBlock
from wagtail.fields import RichTextField, StreamField
from wagtail.images.blocks import ImageChooserBlock
from wagtail.models import Page
from wagtail.snippets.blocks import SnippetChooserBlock
from wagtail.snippets.models import register_snippet


def writable(*names):
    return [APIField(name, writable=True) for name in names]


@register_snippet
class Advert(models.Model):
    text = models.CharField(max_length=255)
    url = models.URLField(blank=True)

    panels = ["text", "url"]
    api_fields = writable("text", "url")

    def __str__(self):
        return self.text


class HomePage(Page):
    pass


class Card(blocks.StructBlock):
    text = blocks.RichTextBlock(required=False)
    page = blocks.PageChooserBlock(required=False)
    image = ImageChooserBlock(required=False)


class Section(blocks.StructBlock):
    heading = blocks.CharBlock()
    cards = blocks.ListBlock(Card())


class Article(Page):
    date = models.DateField(null=True, blank=True)
    image = models.ForeignKey(
        "wagtailimages.Image", null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    body = RichTextField(blank=True)
    stream = StreamField(
        [
            ("text", blocks.RichTextBlock()),
            ("page", blocks.PageChooserBlock()),
            ("image", ImageChooserBlock()),
            ("document", DocumentChooserBlock()),
            ("advert", SnippetChooserBlock(Advert)),
            ("html", blocks.RawHTMLBlock()),
            ("section", Section()),
        ],
        blank=True,
    )

    content_panels = [*Page.content_panels, "date", "image", "body", "stream"]
    api_fields = writable("date", "image", "body", "stream")
