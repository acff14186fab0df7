import pytest

from tests.connectors.adapters.wordpress.driving import pair, php, posts, run, terms, troubles


@pytest.mark.usefixtures("known_sites")
def test_what_a_lost_sync_wrote_is_found_again(engine, new_wordpress, backup):
    old, new = pair(engine, new_wordpress)
    php(old, "$write('First', ['tags_input' => 'old']);")
    run(engine, type="sync")
    backup.take()
    php(
        old,
        """$to = fn($post) => ['post_content' => '<a href="' . get_permalink($post) . '">.</a>'];
        $one = $write('One', ['tags_input' => 'new']);
        $two = $write('Two', $to($one));
        wp_update_post(['ID' => $one] + $to($two));
        $say($two, 'Good');
        $upload('photo.jpg', $one);""",
    )
    run(engine, type="sync")
    php(old, "$write('Later');")
    backup.restore()

    after = run(engine, type="sync")

    assert (troubles(after), after.actions) == ({}, {"create": 1})
    assert (len(posts(new)), terms(new)) == (len(posts(old)), terms(old))
