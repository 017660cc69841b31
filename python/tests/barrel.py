"""A barrel of single sensors in 2 T, and the hits of particles that cross it without scattering."""

import numpy as np
import pyarrow as pa

RADII = [3.0, 7.0, 12.0, 18.0, 26.0, 36.0, 50.0, 66.0]
AROUND, ALONG, HALF_V = 48, 9, 5.0
FIELD = 2.0
SENSOR_LENGTHS = {"x", "y", "z", "half_u", "half_v", "pitch_u", "pitch_v", "half_u_at_low_v", "half_u_at_high_v"}
#: The signed pT, the azimuth and the slope dz/ds of each particle of each event.
PARTICLES = [[(2.0, 0.3, 0.1), (-5.0, 2.0, -0.4), (10.0, -1.5, 0.5)], [], [(-3.0, 1.0, 0.2)]]


def sensors(**changes):
    layer, around, along = (grid.ravel() for grid in np.indices([len(RADII), AROUND, ALONG]))
    radius, phi = np.array(RADII)[layer], 2 * np.pi * around / AROUND
    cos, sin, zero = np.cos(phi), np.sin(phi), np.zeros(len(phi))
    columns = {"detId": np.arange(len(phi)), "volume_id": 1 + layer // 4, "layer": 1 + layer % 4}
    columns |= {"x": radius * cos, "y": radius * sin, "z": 2 * HALF_V * (along - ALONG // 2)}
    columns |= {"ux": -sin, "uy": cos, "uz": zero, "vx": zero, "vy": zero, "vz": zero + 1}
    columns |= {"nx": cos, "ny": sin, "nz": zero, "half_u": radius * np.tan(np.pi / AROUND), "half_v": zero + HALF_V}
    columns |= {"pitch_u": zero + 0.005, "pitch_v": zero + 0.01, "material": zero + 0.003}
    return pa.table(columns | changes, metadata={"field_tesla": str(FIELD)})


def hit(pt, phi, slope, layer):
    # A positive particle turns clockwise.
    bend = -pt / (0.00299792458 * FIELD)
    path = np.linspace(0.99, 1.05, 20_001) * RADII[layer]
    x, y = bend * (np.sin(phi + path / bend) - np.sin(phi)), bend * (np.cos(phi) - np.cos(phi + path / bend))
    around = np.round(np.arctan2(y, x) * AROUND / (2 * np.pi))
    normal = 2 * np.pi * around / AROUND
    at = np.argmin(abs(x * np.cos(normal) + y * np.sin(normal) - RADII[layer]))
    z = slope * path[at]
    sensor = (layer * AROUND + int(around[at]) % AROUND) * ALONG + round(z / (2 * HALF_V)) + ALONG // 2
    return x[at], y[at], z, sensor


def events(**more):
    """The hits of each particle are adjacent, from the inside out."""
    hits = [[hit(*particle, layer) for particle in event for layer in range(len(RADII))] for event in PARTICLES]
    names = ["hit_x", "hit_y", "hit_z", "hit_detId"]
    return pa.table({name: [[one[i] for one in event] for event in hits] for i, name in enumerate(names)} | more)


LISTS = [[list(range(8 * i, 8 * i + 8)) for i in range(len(event))] for event in PARTICLES]


def passive(scale=1):
    radii = [scale * radius for radius in (2.0, 10.0, 30.0, 45.0)]
    sizes = {"r_min": radii, "r_max": radii, "z_min": [-50.0 * scale] * 4, "z_max": [50.0 * scale] * 4}
    return pa.table({"shape": ["cylinder"] * 4, **sizes, "material": [0.05] * 4})
