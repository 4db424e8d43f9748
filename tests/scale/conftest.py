import os
import shutil
import subprocess
import uuid

import pytest
import s3fs
from needs import require
from servers import free_port, listens, wait_until

KEYS = {"AWS_ACCESS_KEY_ID": "pixelproof", "AWS_SECRET_ACCESS_KEY": "only-for-this-test"}


@pytest.fixture(scope="package")
def s3(tmp_path_factory):
    """A MinIO server on loopback, which the environment points every S3 client to."""
    require(shutil.which("minio"), "the MinIO server is not on the PATH")
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    user, password = KEYS.values()
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "store"]
    with (
        subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        client = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_DEFAULT_REGION": "us-east-1"}
        for name, value in (KEYS | client | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
            patch.setenv(name, value)
        try:
            wait_until(lambda: listens(port), "MinIO")
            yield s3fs.S3FileSystem(use_listings_cache=False)
        finally:
            server.kill()
            s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def bucket(s3):
    s3.mkdir(name := uuid.uuid4().hex)
    return f"s3://{name}"
