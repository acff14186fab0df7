"""A CMIS 1.1 repository behind the Browser binding, with the habits of Alfresco or Nuxeo, or none.

with Cmis("alfresco") as server:
    server.repository.add("/Reports/a.txt", b"first", b"second")
    server.settings  # for a connector
"""

from tests.doubles.cmis.binding import Cmis

__all__ = ["Cmis"]
