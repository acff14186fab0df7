"""Jobs that write to a WordPress site, and what its database then holds."""

import json
from urllib.parse import parse_qs, urlsplit

from jobs.models import JobItem

# A site without the installer's posts, whose drafts would take each other's slugs.
EMPTY = "DELETE FROM wp_posts; DELETE FROM wp_comments; DELETE FROM wp_term_relationships"
_PRELUDE = """
wp_set_current_user(1);
require_once ABSPATH . 'wp-admin/includes/image.php';
$write = fn($title, $more = []) => wp_insert_post(wp_slash($more + [
    'post_title' => $title, 'post_status' => 'publish', 'post_date' => '2020-01-01 09:00:00']));
$say = fn($on, $words, $more = []) => wp_insert_comment(wp_slash($more + [
    'comment_post_ID' => $on, 'comment_content' => $words, 'comment_author' => 'Bea',
    'comment_author_email' => 'bea@example.invalid', 'comment_date' => '2020-02-02 09:00:00']));
$upload = function ($name, $post = 0) {
    imagejpeg(imagecreatetruecolor(40, strlen($name)), $file = wp_upload_dir()['path'] . "/$name");
    $id = wp_insert_attachment(
        ['post_title' => $name, 'post_mime_type' => 'image/jpeg'], $file, $post);
    wp_update_attachment_metadata($id, wp_generate_attachment_metadata($id, $file));
    return $id;
};
$person = fn($login, $more = []) => wp_insert_user($more + [
    'user_login' => $login, 'user_pass' => 'x', 'user_email' => "$login@people.invalid"]);
$n = [];
"""


def php(site, code):
    """Run code that has `$write`, `$say`, `$upload` and `$person`. Gives what it puts in `$n`."""
    return json.loads(site.php(f"{_PRELUDE}{code}\necho json_encode($n);"))


def pair(engine, new_wordpress, **options):
    """Two empty sites, as the connectors `source` and `target`."""
    sites = new_wordpress(), new_wordpress(**options)
    for name, site in zip(("source", "target"), sites, strict=True):
        site.sql(EMPTY)
        connect(engine, name, site)
    return sites


def connect(engine, name, site):
    engine.connect(name, "wordpress", **site.settings)


def run(engine, options=(), **fields):
    return engine.run(target_options={"quiet": 0.5, **dict(options)}, **fields)


def troubles(execution):
    """By source id, the status and error of each item that needs attention."""
    assert execution.status.startswith("completed"), execution.error
    fine = {*JobItem.ARRIVED, "deleted", "skipped", "not_present"} - {"partially_imported"}
    rows = execution.items.exclude(status__in=fine).values_list("source_id", "status", "error")
    return {id: f"{status}: {error}" for id, status, error in rows}


def actions(execution):
    return dict(execution.items.exclude(action="").values_list("source_id", "action"))


def column(site, query):
    return [row[0] for row in site.sql(query)]


def route_of(request):
    """Of a write. Empty for a read."""
    query = parse_qs(urlsplit(request.path).query)
    return query["rest_route"][0] if request.method == "POST" else ""


def posts(site, where="post_status NOT IN ('trash', 'auto-draft')"):
    """All that a move must keep of posts, pages and media, with names in place of numbers."""
    return site.sql(
        f"""SELECT post_type, post_name, post_title, post_status,
            IF(post_status IN ('draft', 'pending'), 'any', post_date_gmt), post_password,
            comment_status, ping_status, menu_order,
            (SELECT user_login FROM wp_users WHERE ID = p.post_author),
            (SELECT post_name FROM wp_posts WHERE ID = p.post_parent),
            (SELECT GROUP_CONCAT(taxonomy, ':', slug ORDER BY taxonomy, slug)
                FROM wp_term_relationships JOIN wp_term_taxonomy USING (term_taxonomy_id)
                JOIN wp_terms USING (term_id) WHERE object_id = p.ID),
            (SELECT m.post_name FROM wp_postmeta JOIN wp_posts m ON m.ID = meta_value
                WHERE post_id = p.ID AND meta_key = '_thumbnail_id')
        FROM wp_posts p WHERE post_type NOT IN ('revision', 'nav_menu_item', 'wp_global_styles')
            AND {where} ORDER BY 1, 2, 3"""
    )


def comments(site):
    return site.sql(
        """SELECT (SELECT post_title FROM wp_posts WHERE ID = c.comment_post_ID), comment_date_gmt,
            comment_author, comment_author_email, comment_approved, LEFT(comment_content, 30),
            (SELECT user_login FROM wp_users WHERE ID = c.user_id),
            (SELECT LEFT(comment_content, 30) FROM wp_comments WHERE comment_ID = c.comment_parent)
        FROM wp_comments c WHERE comment_approved IN ('0', '1') ORDER BY 1, 2, 3, 4, 5, 6, 8"""
    )


def terms(site):
    return site.sql(
        """SELECT taxonomy, slug, name, description,
            (SELECT slug FROM wp_terms WHERE term_id = x.parent)
        FROM wp_terms JOIN wp_term_taxonomy x USING (term_id)
        WHERE taxonomy NOT IN ('post_format', 'wp_theme') ORDER BY 1, 2"""
    )


def menu_items(site):
    """What each shows and where it leads, by WordPress's own functions."""
    code = """
    foreach (wp_get_nav_menus() as $menu) {
        $items = array_column(wp_get_nav_menu_items($menu), null, 'ID');
        foreach ($items as $item) $n[] = [$menu->name, $item->menu_order, $item->title,
            str_replace(home_url(), '', $item->url), $items[$item->menu_item_parent]->title ?? ''];
    }"""
    return sorted([menu, *rest] for menu, _, *rest in php(site, code))
