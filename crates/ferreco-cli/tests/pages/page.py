"""A page as a person meets it: real clicks and keys go in, and text and pixels come out."""

import math
import re

import browsers
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_S = 60


class Page:
    def __init__(self, driver):
        self.driver = driver

    def visit(self, path, address="", width=1400):
        self.driver.get("about:blank")
        if self.script("return innerWidth") != width:
            browsers.resize(self.driver, width, 800)
        self.driver.get(path.as_uri() + address)
        self.wait_for_load()
        return self

    def reload(self):
        self.driver.refresh()
        self.wait_for_load()

    def wait_for_load(self):
        self.wait(lambda: self.script("return document.readyState === 'complete' && document.querySelector('canvas')"))
        self.script("window.errors = []; addEventListener('error', (event) => window.errors.push(event.message))")
        self.settle()

    def errors(self):
        return self.script("return window.errors ?? []")

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def wait(self, condition):
        WebDriverWait(self.driver, PATIENCE_S, poll_frequency=0.02).until(lambda _: condition())

    def settle(self):
        """Waits until every picture is drawn."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        self.wait(lambda: not self.all("canvas[aria-busy=true]"))

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def text(self, selector):
        return "\n".join(element.text for element in self.all(selector))

    def rows(self, selector):
        source = (
            "return [...document.querySelectorAll(arguments[0])].map((row) => [...row.cells].map((c) => c.textContent))"
        )
        return self.script(source, f"{selector} tr")

    def listed(self):
        return [int(row[0]) for row in self.rows("#list tbody")]

    def numbers(self):
        return dict(self.rows(".numbers"))

    @property
    def picked(self):
        return self.text("h2")

    @property
    def address(self):
        return self.script("return location.hash")

    def act(self, build):
        build(ActionChains(self.driver, duration=0)).perform()
        self.settle()

    def press(self, *keys):
        self.act(lambda actions: actions.send_keys(*keys))

    def press_with(self, modifier, key):
        self.act(lambda actions: actions.key_down(modifier).send_keys(key).key_up(modifier))

    def tabs_to(self, text):
        """Presses Tab until this has the focus, and counts."""
        for count in range(1, 100):
            self.press(Keys.TAB)
            if self.driver.switch_to.active_element.text == text:
                return count
        raise AssertionError(f"Tab does not lead to {text}")

    def click(self, text, within="*"):
        """Clicks a button, in a group of controls if one is named."""
        group = "" if within == "*" else f"//*[@aria-label='{within}']"
        self.driver.find_element(By.XPATH, f"{group}//button[.='{text}']").click()
        self.settle()

    def click_row(self, index):
        self.driver.find_element(By.XPATH, f"//*[@id='list']//td[1][.='{index}']").click()
        self.settle()

    def picture(self, index=0):
        return Picture(self, self.all("canvas")[index])


class Picture:
    """Points are in the units of the axes, and may be followed by a step to the right in pixels."""

    def __init__(self, page, canvas):
        self.page, self.canvas = page, canvas

    @property
    def label(self):
        return self.canvas.get_attribute("aria-label")

    @property
    def ranges(self):
        return [(float(low), float(high)) for low, high in re.findall(r"from (\S+) to ([^\s,]+)", self.label)]

    @property
    def spans(self):
        return [high - low for low, high in self.ranges]

    @property
    def middle(self):
        return [(low + high) / 2 for low, high in self.ranges]

    def offset(self, point, right=0):
        """From the middle of the picture, in pixels."""
        dx, dy = (value - middle for value, middle in zip(point, self.middle, strict=True))
        if "φ [rad]" in self.label:
            dy = math.remainder(dy, 2 * math.pi)
        size, spans = self.canvas.size, self.spans
        return round(dx / spans[0] * size["width"] + right), round(-dy / spans[1] * size["height"])

    def sees(self, point):
        (x, y), size = self.offset(point), self.canvas.size
        return abs(x) <= size["width"] / 2 and abs(y) <= size["height"] / 2

    def at(self, point, right, then):
        offset = self.offset(point, right)
        self.page.act(lambda actions: then(actions.move_to_element_with_offset(self.canvas, *offset)))

    def hover(self, point):
        self.at(point, 0, lambda actions: actions)
        return self.page.text("#tip")

    def click(self, point, right=0):
        # Without the pause, a browser may take it for the second half of a double click.
        self.at(point, right, lambda actions: actions.pause(0.6).click())

    def double_click(self, point):
        self.at(point, 0, lambda actions: actions.pause(0.6).double_click())

    def right_click(self, point):
        self.at(point, 0, lambda actions: actions.context_click())

    def drag(self, point, right, down):
        self.at(point, 0, lambda actions: actions.click_and_hold().move_by_offset(right, down).release())

    def scroll(self, point, amount):
        origin = ScrollOrigin.from_element(self.canvas, *self.offset(point))
        before = self.label
        self.page.act(lambda actions: actions.scroll_from_origin(origin, 0, amount))
        self.page.wait(lambda: self.label != before)
        self.page.settle()

    def colours(self, point, right=0, reach=0):
        """Red, green and blue of each pixel in a square."""
        source = """const [canvas, x, y, reach] = arguments;
            const [left, top] = [canvas.width / 2 + x - reach, canvas.height / 2 + y - reach].map(Math.floor);
            return [...canvas.getContext("2d").getImageData(left, top, 2 * reach + 1, 2 * reach + 1).data]"""
        data = self.page.script(source, self.canvas, *self.offset(point, right), reach)
        return [tuple(data[start : start + 3]) for start in range(0, len(data), 4)]

    def colour(self, point, right=0):
        return self.colours(point, right)[0]

    def image(self):
        return self.page.script("return arguments[0].toDataURL()", self.canvas)
