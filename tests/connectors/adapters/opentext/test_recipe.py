from tests.doubles.opentext import PASSWORD


def test_the_recipe_imports_a_share(motion, server):
    (share := motion.cwd / "share" / "Plans").mkdir(parents=True)
    (share / "10:30.txt").write_text("Minutes")
    (share / "Thumbs.db").touch()
    motion.env["OPENTEXT_PASSWORD"] = PASSWORD
    motion("init", "file-share-to-opentext")
    file = motion.cwd / "file-share-to-opentext.yml"
    edited = file.read_text().replace("/path/to/share", str(share.parent))
    file.write_text(edited.replace("https://otcs.example/otcs/cs.exe", server.base_url))
    motion("apply", file.name)
    motion("run", "import-share")
    motion("verify", "--job", "import-share")
    assert server.tree() == {"/Plans": [], "/Plans/10-30.txt": [b"Minutes"]}
