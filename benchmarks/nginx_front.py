"""Real nginx in front of a `Server`: HTTPS, HTTP/2 and gzip. Its CPU time is never a crawler's."""

from __future__ import annotations

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import trustme

from benchmarks.server import Server

_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit; worker_rlimit_nofile 10000;
events {{ worker_connections 8000; }}
http {{
    log_format new '$connection_requests'; access_log requests.log new;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    gzip on; gzip_comp_level 1; keepalive_requests 100000;
    upstream site {{ server {upstream}; keepalive 100; }}
    {servers}
}}
"""
_SERVER = """
    server {{
        {listening}
        ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate {pem}; ssl_certificate_key {pem};
        location / {{
            proxy_pass http://site; proxy_http_version 1.1; proxy_buffers 32 8k;
            proxy_set_header Connection ""; proxy_set_header X-Front $server_addr;
        }}
    }}
"""
_NAMES_ON_A_CERTIFICATE = 50


class Nginx:
    """It listens on one port of each of these loopback addresses."""

    def __init__(self, server: Server, hosts: Sequence[str] = ("127.0.0.1",)) -> None:
        self._folder = TemporaryDirectory(prefix="sitewalk-nginx-")
        folder, authority = Path(self._folder.name), trustme.CA()
        authority.cert_pem.write_to_path(ca := str(folder / "ca.pem"))
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self._port = spare.getsockname()[1]
        servers = ""
        for at in range(0, len(hosts), _NAMES_ON_A_CERTIFICATE):
            group, pem = hosts[at : at + _NAMES_ON_A_CERTIFICATE], f"{at}.pem"
            authority.issue_cert(*group).private_key_and_cert_chain_pem.write_to_path(folder / pem)
            listening = " ".join(f"listen {host}:{self._port} ssl http2;" for host in group)
            servers += _SERVER.format(listening=listening, pem=pem)
        upstream = server.origins[0].removeprefix("http://")
        (folder / "nginx.conf").write_text(_CONFIG.format(upstream=upstream, servers=servers))
        (folder / "wgetrc").write_text(f"ca_certificate = {ca}\ncompression = gzip\n")
        self.origins = [f"https://{host}:{self._port}" for host in hosts]
        names = (
            *("SITEWALK_CA_FILE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
            *("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
        )
        self.trusting = [
            *("env", f"WGETRC={folder / 'wgetrc'}", f"WGET2RC={folder / 'wgetrc'}"),
            *(f"{name}={ca}" for name in names),
        ]
        """Goes before a command, so that it trusts the certificate."""

    def take_handshakes(self) -> int:
        """How many connections have been used since this was last called."""
        log = Path(self._folder.name, "requests.log")
        count = log.read_text().split().count("1")
        log.write_text("")
        return count

    def __enter__(self) -> Nginx:
        nginx = (
            shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or sys.exit("install nginx")
        )
        self._process = subprocess.Popen(
            [nginx, "-p", self._folder.name, "-c", "nginx.conf", "-e", "stderr"]
        )
        while len(psutil.Process(self._process.pid).net_connections()) < len(self.origins):
            if self._process.poll() is not None:
                sys.exit("nginx did not start")
            time.sleep(0.05)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()
