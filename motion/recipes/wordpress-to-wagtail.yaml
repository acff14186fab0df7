# WordPress to Wagtail
#
# Moves pages, posts, categories and media into Wagtail. Content becomes rich text or StreamField
# blocks, and its links and images point at what they have become.
#
# Wagtail needs API v3 and models to receive the content. The rules below fit these two, in an app
# called `home`. Change their names to those of your own, which `motion describe wagtail` lists.
#
#     @register_snippet
#     class Category(models.Model):
#         name = models.CharField(max_length=200)
#         api_fields = [APIField("name", writable=True)]
#
#     class BlogPage(Page):
#         image = models.ForeignKey(
#             "wagtailimages.Image", models.SET_NULL, null=True, blank=True, related_name="+"
#         )
#         body = StreamField([("text", RichTextBlock()), ("html", RawHTMLBlock())], blank=True)
#         categories = ParentalManyToManyField(Category, blank=True)
#         api_fields = [
#             APIField(name, writable=True)
#             for name in ("first_published_at", "image", "body", "categories")
#         ]
#
# `body` may be a RichTextField too. Tables, quotations and the like then keep only their text.
#
# Next:
#   export WORDPRESS_PASSWORD=... WAGTAIL_TOKEN=...
#   motion apply FILE
#   motion plan move-to-wagtail    # writes nothing
#   motion run move-to-wagtail
#   motion verify --job move-to-wagtail    # reads both sides again, and writes a report
#   motion links move-to-wagtail    # links that lead to nothing in Wagtail
#   motion redirects move-to-wagtail    # from the old URLs to the new

connectors:
  wordpress:
    adapter: wordpress
    url: https://old.example  # CHANGE: Address of the WordPress site
    # An administrator, who sees drafts and private posts too.
    username: admin  # CHANGE: WordPress user
    # Made under Users, Profile, Application Passwords.
    password: ${WORDPRESS_PASSWORD}  # CHANGE: Application password
    read_only: true
  # For an export and a copy of wp-content/uploads, in place of the above:
  # wordpress: {adapter: wxr, path: export.xml, uploads: ./uploads}

  wagtail:
    adapter: wagtail
    url: https://new.example  # CHANGE: Address of the Wagtail site
    # From `manage.py api_tokens create --user NAME --name Motion`, for a superuser.
    token: ${WAGTAIL_TOKEN}  # CHANGE: API token

# What a plan checks before anything is written. `motion types read wagtail` gets all limits.
object_types:
  home.BlogPage:
    attributes:
      title: {type: string, max_length: 255}
      slug: string
      body: string
      search_description: string
      first_published_at: datetime
      image: id
      parent: id
      categories: {type: id, repeating: true}
  home.Category:
    attributes:
      name: {type: string, required: true, max_length: 200}

rule_sets:
  wordpress-as-wagtail:
    # Comments, users, tags and menus have no route. They are `not_matched`, and hold back nothing.
    unmatched: skip
    routes:
      # What is published goes live. What is private, protected or scheduled becomes a draft.
      - name: pages
        when: objecttypename = 'page' AND status <> 'trash'
        type: home.BlogPage
        attributes:
          title: title
          slug: slug
          body: content
          search_description: excerpt
          first_published_at: If(status == 'publish', date)
          image: Reference('featured_media')
          parent: Reference('parent')

      - name: posts
        when: objecttypename = 'post' AND status <> 'trash'
        type: home.BlogPage
        attributes:
          title: title
          slug: slug
          body: content
          search_description: excerpt
          first_published_at: If(status == 'publish', date)
          image: Reference('featured_media')
          categories: Reference('category')
          # Posts go under the home page. To put them under a page that Wagtail has already:
          # parent: {value: /blog/}

      # A post gets a copy of each reusable block that it shows. This draft is what it copies.
      - name: reusable blocks
        when: objecttypename = 'wp_block' AND status = 'publish'
        type: home.BlogPage
        attributes:
          title: Concatenate('Reusable block - ', title)
          body: content
          approvalstatus: {value: draft}

      - name: categories
        when: objecttypename = 'category'
        type: home.Category
        attributes:
          name: name

      # Without a type, a file becomes an image if Wagtail takes it as one, and else a document.
      - name: images
        when: objecttypename = 'attachment' AND mime_type LIKE 'image/%'
        attributes:
          title: title
          description: alt_text

      - name: other files
        when: objecttypename = 'attachment'
        attributes:
          title: title

jobs:
  move-to-wagtail:
    # Run it again while WordPress is still being edited: it moves only changes and deletes.
    type: sync
    source: wordpress
    target: wagtail
    rules: wordpress-as-wagtail
    # Wagtail lists its files to anybody. So those of drafts and of private or scheduled posts fail,
    # unless you make a collection that needs a login and give its id. Publishing moves them out.
    # target_options: {private_collection: 2}
