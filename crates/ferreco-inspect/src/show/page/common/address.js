// The pick in the page's address: #3 is cluster or track 3, and #v3 is vertex 3.

// What the address picks, or else a `warning` if it tries to.
function readAddress(lists) {
  const address = location.hash.slice(1);
  if (!address) return { pick: null };
  const [, prefix, number] = /^(\D*)(\d+)$/.exec(address) ?? [];
  const named = lists.find((list) => list.prefix === prefix);
  if (named && Number(number) < named.count) return { pick: named.item(Number(number)) };
  const list = named ?? lists[0];
  const known = list.count
    ? `Its ${list.plural} are #${list.prefix}0 to #${list.prefix}${list.count - 1}.`
    : `It has no ${list.plural}.`;
  return { pick: null, warning: `This event has no #${address}. ${known}` };
}

function writeAddress(picked) {
  try {
    history.replaceState(
      null,
      "",
      location.href.split("#")[0] + (picked ? `#${picked.list.prefix}${picked.index}` : ""),
    );
  } catch {
    // A page inside another, as in a notebook, may not be allowed to change its address.
  }
}
