"""Starts Chromium or Firefox, without a window and without the network."""

import os
import shutil

from selenium import webdriver

# The variable that may name each program, and else its usual names.
PROGRAMS = {
    "chromium": {"CHROMIUM": ["chromium", "chromium-browser"], "CHROMEDRIVER": ["chromedriver"]},
    "firefox": {"FIREFOX": ["firefox-esr", "firefox"], "GECKODRIVER": ["geckodriver"]},
}


def programs(browser):
    """The paths of a browser and of its driver. With these given, Selenium downloads nothing."""
    paths = []
    for variable, usual in PROGRAMS[browser].items():
        names = [os.environ[variable]] if variable in os.environ else usual
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            raise FileNotFoundError(f"{' or '.join(names)} was not found: install it, or give its path in ${variable}")
        paths.append(path)
    return paths


def start(browser):
    program, driver = programs(browser)
    if browser == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = program
        options.add_argument("--headless")
        options.set_preference("network.dns.disabled", True)
        options.set_preference("network.proxy.type", 0)
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ["headless", "disable-gpu", "disable-quic", "disable-component-update", "no-proxy-server"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    # Chromium does not start as root with its sandbox on.
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def resize(driver, width, height):
    """Gives the page itself this size, whatever frame the browser puts round it."""
    driver.set_window_size(width, height)
    inner_width, inner_height = driver.execute_script("return [innerWidth, innerHeight]")
    driver.set_window_size(2 * width - inner_width, 2 * height - inner_height)
