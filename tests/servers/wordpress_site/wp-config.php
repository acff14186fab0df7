<?php
// Every test site's settings. What differs between sites comes from the environment.
define('DB_NAME', getenv('SITE_DATABASE'));
define('DB_HOST', 'localhost:' . getenv('SITE_SOCKET'));
define('DB_USER', 'wordpress');
define('DB_PASSWORD', '');
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

define('WP_HOME', getenv('SITE_URL'));
define('WP_SITEURL', WP_HOME);
define('WP_DEFAULT_THEME', 'twentytwentythree');
define('WP_ENVIRONMENT_TYPE', 'local'); // allows application passwords without HTTPS
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);

require_once ABSPATH . 'wp-settings.php';
