from django.db import models
from modelcluster.contrib.taggit import ClusterTaggableManager
from modelcluster.fields import ParentalKey, ParentalManyToManyField
from taggit.models import TaggedItemBase
from wagtail import blocks
from wagtail.api import APIField
from wagtail.documents.blocks import DocumentChooserBlock
from wagtail.fields import RichTextField, StreamField
from wagtail.images.blocks import ImageBlock, ImageChooserBlock
from wagtail.models import DraftStateMixin, Orderable, Page, RevisionMixin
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


@register_snippet
class Category(models.Model):
    name = models.CharField(max_length=200)
    parent = models.ForeignKey("self", null=True, blank=True, on_delete=models.CASCADE)

    panels = ["name", "parent"]
    api_fields = writable("name", "parent")

    def __str__(self):
        return self.name


@register_snippet
class Notice(DraftStateMixin, RevisionMixin, models.Model):
    text = RichTextField(features=["bold", "document-link"])

    panels = ["text"]
    api_fields = [*writable("text"), APIField("live")]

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


class Teaser(blocks.StructBlock):
    text = blocks.CharBlock()
    page = blocks.PageChooserBlock()


class ArticleTag(TaggedItemBase):
    content_object = ParentalKey("Article", related_name="tagged_items")


class RelatedLink(Orderable):
    article = ParentalKey("Article", related_name="links")
    label = models.CharField(max_length=100)
    page = models.ForeignKey(
        Page, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )

    panels = ["label", "page"]
    api_fields = writable("label", "page")


class Article(Page):
    date = models.DateField(null=True, blank=True)
    tone = models.CharField(max_length=10, blank=True, choices={"calm": "Calm", "loud": "Loud"})
    tags = ClusterTaggableManager(through=ArticleTag, blank=True)
    categories = ParentalManyToManyField(Category, blank=True)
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
            ("figure", ImageBlock()),
            ("teaser", Teaser()),
            ("count", blocks.IntegerBlock()),
        ],
        blank=True,
    )

    FIELDS = ("date", "tone", "tags", "categories", "image", "body", "stream", "links")
    content_panels = [*Page.content_panels, *FIELDS]
    api_fields = writable(*FIELDS)


class BlogPage(Page):
    """As the WordPress-to-Wagtail recipe describes it."""

    image = models.ForeignKey(
        "wagtailimages.Image", null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    body = StreamField(
        [("text", blocks.RichTextBlock()), ("html", blocks.RawHTMLBlock())], blank=True
    )
    categories = ParentalManyToManyField(Category, blank=True)

    content_panels = [*Page.content_panels, "image", "body", "categories"]
    api_fields = writable("first_published_at", "image", "body", "categories")
