// A picture with axes. Hundreds of thousands of marks are too many for canvas calls, so a scene writes them straight
// into the pixels, and then draws its few lines on top.
//
// A scene has:
//   title, axes        its caption, and the name and the unit of x and of y
//   bounds             the ranges of x and y that hold all of it
//   keepsShape         whether x and y have one scale
//   keepsHeight        whether only x can be zoomed
//   isAzimuthal        whether y repeats after 2π
//   paint, overlay     draw the pixels and the lines of a view
//   boundsOfPick       the ranges that hold the pick, if it is in this scene
//   find               what is at a pixel: the `lines` that describe it, and what a click there would `pick`

const packed = ([red, green, blue]) => (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;

const BACKGROUND = [9, 12, 18];
const FRAME_MS = 16;
const REST_MS = 120;

class View {
  // Whether it was zoomed to the pick, and has not been moved since.
  followsPick = false;
  // The cameras of the scenes that it showed since it was last moved.
  earlier = new Map();

  constructor(parent, scene) {
    [this.canvas, this.copy] = [element("canvas", { role: "img" }), element("canvas")];
    this.context = this.canvas.getContext("2d", { alpha: false });
    this.caption = element("span");
    this.axes = ["x", "y"].map((name) => element("div", { className: `axis ${name}` }));
    const button = (text, title, onclick) => element("button", { title, onclick }, text);
    const zoom = (factor) => () => this.look(this.camera.zoomed(factor));
    const buttons = [
      button("+", "Zoom in", zoom(2)),
      button("−", "Zoom out", zoom(0.5)),
      button("Reset", "Show everything", () => this.reset()),
    ];
    const plot = element("div", { className: "plot" }, this.canvas);
    this.figure = element("figure", {}, element("figcaption", {}, this.caption, buttons), plot, this.axes);
    parent.append(this.figure);
    this.camera = new Camera(scene, this.measure());
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get scene() {
    return this.camera.scene;
  }

  measure() {
    this.ratio = Math.min(devicePixelRatio, 2);
    return [this.canvas.clientWidth, this.canvas.clientHeight].map((size) =>
      Math.max(Math.round(size * this.ratio), 1),
    );
  }

  look(camera, followsPick = false) {
    Object.assign(this, { camera, followsPick });
    this.earlier.clear();
    this.redraw();
  }

  reset(scene = this.scene) {
    this.look(new Camera(scene, this.measure()));
  }

  zoomToPick() {
    const region = this.scene.boundsOfPick();
    if (region) this.look(this.camera.resized(this.measure()).framing(region), true);
  }

  // Moves only if it must, and zooms out only as far as it must.
  revealPick() {
    if (this.followsPick) return this.zoomToPick();
    const region = this.scene.boundsOfPick();
    const isSeen = (end) => this.camera.sees(region.map((range) => range[end]));
    if (region && !(isSeen(0) && isSeen(1) && this.camera.sees(region.map(middle))))
      this.look(this.camera.framing(region, this.camera.zoom));
  }

  // Another scene of the same things. In a close-up, `region` is where those that are now in view lie in it.
  switchTo(scene, region) {
    this.earlier.set(this.scene, this.camera);
    const whole = new Camera(scene, this.measure());
    const wanted = (this.followsPick && scene.boundsOfPick()) || region;
    this.camera = this.earlier.get(scene) ?? (wanted ? whole.framing(wanted) : whole);
    this.redraw();
  }

  redraw() {
    this.inNextFrame(() => this.draw());
  }

  // Keeps up with the hand: a picture that takes over a frame to draw is only moved and stretched until the hand rests.
  follow(camera) {
    this.look(camera);
    if (!(this.drawn?.ms > FRAME_MS)) return;
    this.inNextFrame(() => this.stretch());
    this.resting = setTimeout(() => this.redraw(), REST_MS);
  }

  inNextFrame(action) {
    clearTimeout(this.resting);
    cancelAnimationFrame(this.pending);
    this.canvas.ariaBusy = true;
    this.pending = requestAnimationFrame(action);
  }

  stretch() {
    const { context, camera } = this;
    const before = this.drawn.camera;
    const [width, height] = before.size.map((size, axis) => (size * camera.scales[axis]) / before.scales[axis]);
    const [x, y] = camera.toPixel(before.centre);
    Object.assign(context, { fillStyle: `rgb(${BACKGROUND})`, imageSmoothingEnabled: false }).fillRect(
      0,
      0,
      ...camera.size,
    );
    context.drawImage(this.copy, x - width / 2, y - height / 2, width, height);
    this.drawAxes();
  }

  draw() {
    const start = performance.now();
    this.camera = this.camera.resized(this.measure());
    const [width, height] = this.camera.size;
    if (this.image?.width !== width || this.image?.height !== height) {
      for (const canvas of [this.canvas, this.copy]) Object.assign(canvas, { width, height });
      this.image = this.context.createImageData(width, height);
      this.pixels = new Uint32Array(this.image.data.buffer);
    }
    this.pixels.fill(packed(BACKGROUND));
    this.scene.paint?.(this);
    this.context.putImageData(this.image, 0, 0);
    this.scene.overlay?.(this);
    this.copy.getContext("2d").drawImage(this.canvas, 0, 0);
    this.drawAxes();
    this.drawn = { camera: this.camera, ms: performance.now() - start };
    this.canvas.ariaBusy = false;
  }

  drawAxes() {
    const { title, axes, isAzimuthal } = this.scene;
    const { ranges } = this.camera;
    this.caption.textContent = title;
    this.axes.forEach((axis, i) => drawAxis(axis, headed(...axes[i]), ranges[i], i === 1 && isAzimuthal));
    const described = ranges.map(
      ([low, high], i) => `${headed(...axes[i])} from ${low.toPrecision(7)} to ${high.toPrecision(7)}`,
    );
    this.canvas.ariaLabel = `${title}: ${described.join(", ")}`;
  }

  // Strokes the path that `trace` makes. Many short paths are much faster than one that holds them all.
  stroke(colour, alpha, width, trace) {
    Object.assign(this.context, { strokeStyle: colour, globalAlpha: alpha, lineWidth: width * this.ratio }).beginPath();
    trace(this.context);
    this.context.stroke();
    this.context.globalAlpha = 1;
  }

  line(colour, alpha, width, points) {
    this.stroke(colour, alpha, width, (context) =>
      points.forEach(([x, y]) => context.lineTo(this.camera.toX(x), this.camera.toY(y))),
    );
  }

  circle(colour, alpha, width, point, radius) {
    this.stroke(colour, alpha, width, (context) =>
      context.arc(...this.camera.toPixel(point), radius * this.ratio, 0, 2 * Math.PI),
    );
  }

  // From a point of the scene to a pixel, in the units of the screen.
  distance(point, [x, y]) {
    return Math.hypot(this.camera.toX(point[0]) - x, this.camera.toY(point[1]) - y) / this.ratio;
  }
}
