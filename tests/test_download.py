import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dnt_core.data.catalog import CATALOG, is_present
from dnt_core.data.directories import find_images
from dnt_core.data.download import download


@pytest.fixture
def server():
    """A loopback server. `files` maps a path's last part to (bytes sent, bytes promised)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body, content_length = httpd.files.get(self.path.rpartition("/")[2], (b"", None))
            self.send_response(httpd.error_status if content_length is None else 200)
            self.send_header("Content-Length", str(content_length or 0))
            self.send_header(
                "Content-Type", "application/json" if body[:1] == b"{" else "application/zip"
            )
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.error_status = 404
        httpd.files, httpd.url = {}, f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def archive(write_images):
    root = write_images(*(f"set/{label}/{i}.png" for label in "ab" for i in range(4)))

    def pack_archive(kind):
        buffer = io.BytesIO()
        if kind == "tar":
            with tarfile.open(fileobj=buffer, mode="w") as tar:
                tar.add(root / "set", "set")
        else:
            with zipfile.ZipFile(buffer, "w") as zipped:
                for path in root.rglob("*.png"):
                    zipped.write(path, path.relative_to(root))
        return buffer.getvalue()

    return pack_archive


def assert_fails_then_succeeds(dnt, server, name, filename, body, failures):
    for fault in failures:
        server.files[filename] = fault
        result = dnt("data", name, "--data-dir", "data")
        assert (result.code, is_present(name, "data")) == (1, False)
        assert f"Error: Downloading {name} failed" in result.err
    server.files[filename] = body, len(body)
    result = dnt("data", name, "--data-dir", "data")
    assert result.code == 0
    assert "2 (paper:" in result.out
    assert f"{name:12} present" in dnt("data", "--data-dir", "data").out


@pytest.mark.parametrize("kind", ["tar", "zip"])
def test_failed_download_leaves_no_dataset(dnt, server, archive, monkeypatch, kind):
    body = archive(kind)
    checksum = f"md5:{hashlib.md5(body).hexdigest()}" if kind == "tar" else None
    source = replace(CATALOG["flower"], archives={f"{server.url}/set.{kind}": checksum})
    monkeypatch.setitem(CATALOG, "flower", source)
    failures = [(b"", None), (body[:500], len(body)), (body[:5120], 5120), (b"<html>", 6)]
    assert_fails_then_succeeds(dnt, server, "flower", f"set.{kind}", body, failures)


@pytest.fixture
def kaggle(server, archive, monkeypatch, tmp_path):
    """The loopback server, as kagglehub's endpoint."""
    from kagglesdk import kaggle_env

    for environment in kaggle_env.KaggleEnv:
        monkeypatch.setitem(kaggle_env._env_to_endpoint, environment, server.url)
    monkeypatch.setenv("KAGGLEHUB_CACHE", str(tmp_path / "kaggle"))
    version, body = json.dumps({"currentVersionNumber": 1}).encode(), archive("zip")
    server.files["GetDataset"] = version, len(version)
    server.files["DownloadDataset"] = body, len(body)
    return server


def test_kaggle_error_keeps_the_advice_to_log_in(dnt, kaggle):
    kaggle.error_status, kaggle.files = 401, {}
    assert "authenticated" in dnt("data", "indian-food", "--data-dir", "data").err


def test_concurrent_downloads_both_succeed(kaggle, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(download, ["indian-food"] * 3, [tmp_path / "data"] * 3))
    assert len(find_images(tmp_path / "data" / "indian-food")) == 8


def test_dataset_that_kagglehub_mounts_elsewhere_is_copied(write_images, monkeypatch, tmp_path):
    mounted = write_images("a/0.png", "b/0.png")
    monkeypatch.setattr("kagglehub.dataset_download", lambda *_, **__: str(mounted))
    download("indian-food", tmp_path / "data")
    assert len(find_images(tmp_path / "data" / "indian-food")) == len(find_images(mounted)) == 2


def test_kaggle_download_recovers_from_failures(dnt, kaggle):
    server, body = kaggle, kaggle.files["DownloadDataset"][0]
    failures = [(b"", None), (body[:500], len(body))]
    assert_fails_then_succeeds(dnt, server, "indian-food", "DownloadDataset", body, failures)


def test_manual_download_error_gives_source_and_directory(dnt):
    result = dnt("data", "thai-food", "--data-dir", "here")
    assert result.code == 1
    assert "THFOOD-50" in result.err
    assert "here/thai-food" in result.err


def test_weights_that_cannot_be_downloaded_stop_training(server, tiles, tmp_path):
    environment = {**os.environ, "HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "dnt_core", "train", tiles.root, "--out", tmp_path / "model"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: Could not download the pretrained")
    assert not (tmp_path / "model").exists()
