// Which part of a scene a picture shows. A change makes a new camera, so an old one can be returned to.

const LEAST_ZOOM = 0.5;
const MOST_ZOOM = 1e5;
const POINT_ZOOM = 50;
// The parts of a picture that the whole scene and a close-up fill.
const WHOLE_FILL = 0.94;
const CLOSE_FILL = 0.8;

class Camera {
  // `size` is the picture's width and height in pixels.
  constructor(scene, size, centre = scene.bounds.map(middle), zoom = 1) {
    zoom = Math.min(Math.max(zoom, LEAST_ZOOM), MOST_ZOOM);
    const filling = scene.bounds.map((range, axis) => (WHOLE_FILL * size[axis]) / (span(range) || 1));
    // Pixels per unit, before the zoom.
    const units = scene.keepsShape || scene.isAzimuthal ? filling.map(() => Math.min(...filling)) : filling;
    const scales = units.map((unit) => unit * zoom);
    // The whole of η–φ is stretched to fill the picture, but in a close-up a round shower is round.
    if (scene.isAzimuthal)
      filling.forEach((scale, axis) => (scales[axis] = Math.max(scales[axis], scale * Math.min(zoom, 1))));
    if (scene.keepsHeight) [centre, scales[1]] = [[centre[0], middle(scene.bounds[1])], filling[1]];
    Object.assign(this, { scene, size, centre, zoom, units, scales });
  }

  // Where y is the azimuth, a point is drawn in the turn that is nearest to the centre.
  offsetY(y) {
    return this.scene.isAzimuthal ? wrapped(y - this.centre[1]) : y - this.centre[1];
  }

  toX(x) {
    return this.size[0] / 2 + (x - this.centre[0]) * this.scales[0];
  }

  toY(y) {
    return this.size[1] / 2 - this.offsetY(y) * this.scales[1];
  }

  toPixel([x, y]) {
    return [this.toX(x), this.toY(y)];
  }

  toWorld([x, y]) {
    return [
      this.centre[0] + (x - this.size[0] / 2) / this.scales[0],
      this.centre[1] - (y - this.size[1] / 2) / this.scales[1],
    ];
  }

  get ranges() {
    return this.centre.map((centre, axis) =>
      [-0.5, 0.5].map((side) => centre + (side * this.size[axis]) / this.scales[axis]),
    );
  }

  sees(point) {
    return this.toPixel(point).every((pixel, axis) => pixel >= 0 && pixel <= this.size[axis]);
  }

  resized(size) {
    return new Camera(this.scene, size, this.centre, this.zoom);
  }

  // The scene moves right and down by so many pixels.
  moved([right, down]) {
    return new Camera(
      this.scene,
      this.size,
      this.toWorld([this.size[0] / 2 - right, this.size[1] / 2 - down]),
      this.zoom,
    );
  }

  // What is at the `pixel` stays there.
  zoomed(factor, pixel = this.size.map((size) => size / 2)) {
    const [x, y] = this.toWorld(pixel);
    const centred = new Camera(this.scene, this.size, [x, y], this.zoom * factor);
    return centred.moved(pixel.map((position, axis) => position - this.size[axis] / 2));
  }

  // A close-up of a region, magnified no more than `most` times. A mere point keeps some surroundings.
  framing(region, most = MOST_ZOOM) {
    const room = region.map((range, axis) => (CLOSE_FILL * this.size[axis]) / (span(range) * this.units[axis]));
    const zoom = this.scene.keepsHeight ? room[0] : Math.min(...room);
    return new Camera(
      this.scene,
      this.size,
      region.map(middle),
      Math.max(Math.min(Number.isFinite(zoom) ? zoom : POINT_ZOOM, most), 1),
    );
  }
}
