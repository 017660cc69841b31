// The choices above the pictures.

const MOST_BUTTONS = 30;

function addControl(title, ...inputs) {
  byId("controls").append(element("div", { role: "group", ariaLabel: title }, element("span", {}, title), ...inputs));
}

// One of the `choices`, at first the first. Returns the element of each.
function chooseOne(title, choices, onChange, nameOf = String) {
  if (choices.length > MOST_BUTTONS) {
    const options = choices.map((choice) => element("option", {}, nameOf(choice)));
    addControl(
      title,
      element(
        "select",
        { ariaLabel: title, onchange: ({ target }) => onChange(choices[target.selectedIndex]) },
        options,
      ),
    );
    return options;
  }
  const buttons = choices.map((choice, index) => {
    const onclick = () => {
      buttons.forEach((button, other) => (button.ariaPressed = other === index));
      onChange(choice);
    };
    return element("button", { onclick, ariaPressed: index === 0 }, nameOf(choice));
  });
  addControl(title, buttons);
  return buttons;
}

// Any of the members of the set `chosen`, which the buttons change.
function chooseSome(title, chosen, onChange, colourOf) {
  const buttons = [...chosen].map((choice) => {
    const button = element("button", { ariaPressed: true }, choice);
    button.style.setProperty("--colour", colourOf(choice));
    button.onclick = () => {
      if (!chosen.delete(choice)) chosen.add(choice);
      button.ariaPressed = chosen.has(choice);
      onChange();
    };
    return button;
  });
  addControl(title, buttons);
}
