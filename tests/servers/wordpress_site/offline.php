<?php
// A must-use plugin: no mail, no outbound HTTP, no pictures from Gravatar.
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site is offline.'));
add_filter('pre_option_show_avatars', '__return_zero');

// Every request checks a password. A weak hash makes that quick.
require_once ABSPATH . WPINC . '/class-phpass.php';
$GLOBALS['wp_hasher'] = new PasswordHash(4, true);
