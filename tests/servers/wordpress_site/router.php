<?php
// What .htaccess does under Apache: a path that is no file goes to index.php.
// The site's files are links to Debian's, so WordPress cannot find its own folder.
define('ABSPATH', $_SERVER['DOCUMENT_ROOT'] . '/');

$file = ABSPATH . rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]);
if (is_file($file) || is_file("$file/index.php")) {
    return false;
}
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO'], $file);
require ABSPATH . 'index.php';
