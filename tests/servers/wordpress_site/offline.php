<?php
// A must-use plugin: no mail, no outbound HTTP, no pictures from Gravatar.
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site is offline.'));
add_filter('pre_option_show_avatars', '__return_zero');

// Every request checks a password. A weak hash makes that quick.
require_once ABSPATH . WPINC . '/class-phpass.php';
$GLOBALS['wp_hasher'] = new PasswordHash(4, true);

// These take a third of each request, and serve only the theme's pages and the editor.
if (isset($_GET['rest_route']) || str_starts_with($_SERVER['REQUEST_URI'] ?? '', '/wp-json/')) {
    remove_action('plugins_loaded', '_wp_theme_json_webfonts_handler');
    remove_action('init', 'wp_widgets_init', 1);
    remove_action('init', '_register_theme_block_patterns');
    remove_action('init', 'register_block_core_template_part');
}
