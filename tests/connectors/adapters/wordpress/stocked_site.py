"""A site with one of everything that the source reads."""

import json

PLUGIN = """
add_action('init', function () {
    register_post_type('book', [
        'public' => true, 'has_archive' => true, 'show_in_rest' => true, 'label' => 'Books',
        'rest_namespace' => 'library/v1', 'rest_base' => 'books',
        'supports' => ['title', 'editor', 'comments', 'custom-fields'],
    ]);
    register_taxonomy('author', 'book', ['show_in_rest' => true, 'rest_base' => 'writers']);
    register_post_status('shelved', ['exclude_from_search' => true, 'protected' => true]);
    $exposed = ['show_in_rest' => true, 'single' => true];
    register_post_meta('book', 'isbn', $exposed);
    register_post_meta('book', 'unset', $exposed);
    register_post_meta('book', 'prizes', ['show_in_rest' => true]);
    register_term_meta('category', 'colour', $exposed);
    register_nav_menu('top', 'Top');
});
add_action('rest_api_init', fn() =>
    register_rest_field('book', 'acf', ['schema' => ['type' => 'object']]));
add_filter('big_image_size_threshold', fn() => 400);
"""
CONTENT = r"""
wp_set_current_user(1);
require ABSPATH . 'wp-admin/includes/image.php';
update_option('timezone_string', 'Asia/Tokyo');
$write = fn($more) => wp_insert_post(wp_slash($more + ['post_status' => 'publish']));
$n['ann'] = wp_insert_user(['user_login' => 'ann', 'user_pass' => 'x', 'role' => 'author',
    'display_name' => 'Ann & Co', 'user_email' => 'ann@example.invalid']);
$n['rd'] = wp_insert_term('R&D', 'category', ['parent' => 1])['term_id'];
update_term_meta($n['rd'], 'colour', 'red');
$n['article'] = $write(['post_title' => 'R&D &amp; "more"', 'post_author' => $n['ann'],
    'post_content' => '[gallery] C:\new -- x', 'post_date' => '2020-01-01 09:00:00',
    'post_category' => [$n['rd']]]);
foreach (['draft', 'pending', 'private', 'trash', 'auto-draft'] as $status)
    $n[$status] = $write(['post_title' => $status, 'post_status' => $status]);
$n['future'] = $write(['post_title' => 'Soon', 'post_date' => '2099-01-01 09:00:00']);
$n['locked'] = $write(['post_title' => 'Locked', 'post_content' => 'Inside',
    'post_password' => 'opensesame']);
$n['child'] = $write(['post_type' => 'page', 'post_title' => "Ann's page", 'post_parent' => 2]);
$n['block'] = $write(['post_type' => 'wp_block', 'post_title' => 'Block', 'post_content' => 'B']);
$n['navigation'] = $write(['post_type' => 'wp_navigation', 'post_title' => 'Navigation']);
$n['book'] = $write(['post_type' => 'book', 'post_title' => 'Emma', 'post_status' => 'shelved',
    'meta_input' => ['isbn' => '007']]);
add_post_meta($n['book'], 'prizes', 'up');
add_post_meta($n['book'], 'prizes', 'up');
$n['austen'] = wp_insert_term('Austen', 'author')['term_id'];
wp_set_object_terms($n['book'], [$n['austen']], 'author');

$file = wp_upload_dir()['basedir'] . '/café.jpg';
imagejpeg(imagecreatetruecolor(600, 400), $file);
$n['image'] = wp_insert_attachment(['post_title' => 'Photo', 'post_mime_type' => 'image/jpeg',
    'post_excerpt' => 'Caption', 'post_content' => 'About'], $file, $n['child']);
wp_update_attachment_metadata($n['image'], wp_generate_attachment_metadata($n['image'], $file));
set_post_thumbnail($n['article'], $n['image']);

$say = fn($on, $more = []) => wp_insert_comment(
    $more + ['comment_post_ID' => $on, 'comment_content' => 'Hi', 'comment_author' => 'B &amp; B']);
$n['comment'] = $say($n['child']);
$n['reply'] = $say($n['child'], ['comment_parent' => $n['comment'], 'comment_approved' => 0,
    'user_id' => $n['ann']]);
$n['pingback'] = $say($n['book'], ['comment_type' => 'pingback']);
$n['whisper'] = $say($n['locked']);
$n['spam'] = $say($n['child'], ['comment_approved' => 'spam']);

$n['menu'] = wp_create_nav_menu('Main');
set_theme_mod('nav_menu_locations', ['top' => $n['menu']]);
$entry = fn($type, $object, $id, $more = []) => wp_update_nav_menu_item($n['menu'], 0, $more + [
    'menu-item-type' => $type, 'menu-item-object' => $object, 'menu-item-object-id' => $id,
    'menu-item-status' => 'publish']);
$n['to_page'] = $entry('post_type', 'page', $n['child']);
$n['to_private'] = $entry('post_type', 'post', $n['private']);
$n['to_books'] = $entry('post_type_archive', 'book', 0);
$n['to_term'] = $entry('taxonomy', 'category', $n['rd'],
    ['menu-item-title' => 'Labs', 'menu-item-parent-id' => $n['to_page']]);
$n['to_url'] = $entry('custom', 'custom', 0,
    ['menu-item-title' => 'Home', 'menu-item-url' => home_url('/?a=1&b=2')]);
$n['to_trash'] = $entry('post_type', 'post', $n['trash']);
echo json_encode($n);
"""


def stock(site):
    """Gives the site `numbers`: that of each thing made, by its name in the PHP above."""
    site.books = site.plugin(PLUGIN)
    site.numbers = json.loads(site.php(CONTENT))
    return site
