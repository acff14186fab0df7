from tests.connectors.adapters.storage.suite import StorageSuite


class TestSftp(StorageSuite):
    pass
