"""A certificate authority for tests, and TLS settings for servers that it vouches for."""

import ssl

import pytest


class Authority:
    def __init__(self, folder):
        self._ca = pytest.importorskip("trustme").CA()
        self._folder = folder
        self.file = str(folder / "ca.pem")
        self._ca.cert_pem.write_to_path(self.file)

    def server(self, *names, **validity):
        """For `serve(pages, tls=...)`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._ca.issue_cert(*names, **validity).configure_cert(context)
        return context

    def server_file(self, *names):
        """A key and its certificate in one PEM file."""
        path = str(self._folder / "server.pem")
        self._ca.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(path)
        return path
