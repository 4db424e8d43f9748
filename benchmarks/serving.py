"""`serve` against the model's own time and under load, and memory on a long video."""

import os
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from time import perf_counter

import av
import httpx2
import numpy as np
import psutil
from harness import PIXELPROOF, Verdicts, parser, run_process, scratch, server, train

from pixelproof.data import as_source

REQUESTS, CLIENTS = 2000, 16


def seconds(call, *arguments):
    started = perf_counter()
    call(*arguments)
    return perf_counter() - started


def judge_latency(run, photos, post, verdicts):
    contents = [photo.read_bytes() for photo in photos]
    pairs = [
        (seconds(run.model.answer, as_source(each)), seconds(post, "a.jpg", each))
        for each in contents * 2
    ]
    own, served = map(median, zip(*pairs, strict=True))
    measured = f"{1000 * served:.1f} ms against {1000 * own:.1f}: {served / own:.2f} times"
    verdicts.report("A request against the model alone", measured, "1.3 times", served <= 1.3 * own)


def judge_load(run, photos, post, server, verdicts):
    expected = [each.label for each in run.predict(photos)]

    def is_right(number):
        at, name = number % len(photos), f"{number}.jpg"
        if number % 10 == 9:
            reply = post(name, photos[at].read_bytes()[:2000])
            return reply.status_code == 422 and name in reply.json()["detail"]
        (row,) = post(name, photos[at].read_bytes()).json()
        return (row["path"], row["label"]) == (name, expected[at])

    right, megabytes = 0, []
    with ThreadPoolExecutor(CLIENTS) as pool:
        for numbers in np.split(np.arange(REQUESTS), 4):
            right += sum(pool.map(is_right, numbers.tolist()))
            megabytes.append(server.memory_info().rss / 2**20)
    case = f"{REQUESTS:,} requests from {CLIENTS} clients, a tenth of them bad"
    verdicts.report(case, f"{right:,} right", "all", right == REQUESTS)
    measured = ", ".join(f"{each:.0f}" for each in megabytes)
    verdicts.report("MB after each quarter", measured, "flat", megabytes[-1] < 1.1 * megabytes[0])


def write_video(path, minutes):
    """1080p at 30 frames a second. One second is encoded, and its packets are repeated."""
    rng = np.random.default_rng(0)
    scene = rng.integers(0, 255, (27, 48, 3), dtype=np.uint8).repeat(40, 0).repeat(40, 1)
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", 30, options={"preset": "ultrafast", "bf": "0"})
        stream.codec_context.height, stream.codec_context.width = scene.shape[:2]
        frames = [av.VideoFrame.from_ndarray(np.roll(scene, n, 1), "rgb24") for n in range(30)]
        packets = [packet for frame in (*frames, None) for packet in stream.encode(frame)]
        for number in range(minutes * 60 * 30):
            original = packets[number % 30]
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base = stream, original.time_base
            packet.pts, packet.dts, packet.is_keyframe = number, number, original.is_keyframe
            video.mux(packet)
    return path


def judge_long_video(run, folder, verdicts):
    short, long = (
        run_process(PIXELPROOF, "predict", run.folder, write_video(folder / f"{n}.mp4", n))
        for n in (1, 60)
    )
    measured = "; ".join(f"{each.megabytes:.0f} MB, {each.seconds:.1f} s" for each in (short, long))
    held = long.megabytes < 1.1 * short.megabytes
    verdicts.report("A minute and an hour of 1080p", measured, "the same memory", held)


if __name__ == "__main__":
    food, verdicts = parser(__doc__).parse_args().data / "photos/food", Verdicts()
    with scratch() as folder:
        run, photos = train(food, folder), sorted(food.glob("valid/*/*.jpg"))
        os.environ.pop("PIXELPROOF_TOKEN", None)
        with (
            server("serve", run.folder, "--port", "0") as address,
            httpx2.Client(base_url=address, trust_env=False, timeout=60) as client,
        ):

            def post(name, content):
                return client.post("/predict", files={"file": (name, content)})

            judge_latency(run, photos, post, verdicts)
            judge_load(run, photos, post, psutil.Process().children()[-1], verdicts)
        judge_long_video(run, folder, verdicts)
    verdicts.exit()
