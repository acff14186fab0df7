"""Repositories that speak the Browser binding of CMIS 1.1, such as Alfresco and Nuxeo."""
