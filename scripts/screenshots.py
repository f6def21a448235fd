"""Takes the README's screenshots of `aan demo`'s sample, in both languages. It needs Chromium on PATH.

python -m scripts.screenshots [FOLDER]
"""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page

from aan.demo import sample
from aan.web import access
from benchmarks.harness import sandbox
from tests.support.browser import chromium
from tests.support.user import User

IMAGES = Path(__file__).parent.parent / "docs" / "images"
LANGUAGES = {"en": "en-US", "zh_CN": "zh-CN"}
SHOTS = [
    # name, section, what shows that it has loaded, width, height, scheme
    ("inbox", "inbox", ".starter", 400, 540, "light"),
    ("inbox-dark", "inbox", ".starter", 400, 540, "dark"),
    ("report", "report", ".heat", 960, 768, "light"),
    ("report-dark", "report", ".heat", 960, 768, "dark"),
]


@contextmanager
def demo(language: str) -> Iterator[str]:
    """Serves the sample from a throwaway home, and gives the link that signs in."""
    with sandbox() as env, User(env | {"LANGUAGE": language, "AAN_HOST": "laptop"}) as user:
        sample.fill(ctx := user.context())
        yield access.login_url(ctx, user.serve().port)


def signed_in(browser: Browser, link: str, locale: str) -> Page:
    page = browser.new_context(locale=locale, device_scale_factor=2, reduced_motion="reduce").new_page()
    page.goto(link)
    page.locator(".row").first.wait_for()
    return page


def save(page: Page, path: Path) -> None:
    """A palette makes the file about a third of the size."""
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    print(path)


def main(folder: Path) -> None:
    program = shutil.which("chromium") or sys.exit("This needs `chromium` on PATH.")
    folder.mkdir(parents=True, exist_ok=True)
    with sandbox() as env, chromium(program, env["HOME"]) as browser:
        for language, locale in LANGUAGES.items():
            with demo(language) as link:
                page = signed_in(browser, link, locale)
                for name, section, loaded, width, height, scheme in SHOTS:
                    page.set_viewport_size({"width": width, "height": height})
                    page.emulate_media(color_scheme=scheme)
                    page.goto(f"{link.partition('#')[0]}#{section}")
                    page.locator(loaded).first.wait_for()
                    save(page, folder / f"{name}{'' if language == 'en' else f'.{locale}'}.png")
                page.context.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else IMAGES)
