#!/usr/bin/env python3
"""Draw a picture of docs/tasks/examples.md from an example's output, which for VTK is that of one rank.

Needs meshio and matplotlib.
"""

import argparse
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

# Imported by name, so that the type check needs none of them installed.
meshio, np, plt, tri = map(import_module, ("meshio", "numpy", "matplotlib.pyplot", "matplotlib.tri"))

HEXAHEDRON_FACES = ((0, 3, 2, 1), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7))


def read_field(mesh: Any, name: str) -> Any:  # noqa: ANN401
    """A column for each component. PETSc writes a field as one array, or as one for each component."""
    return np.column_stack([values for key, values in sorted(mesh.point_data.items()) if name in key])


def draw_hyperelasticity(source: Path) -> None:
    mesh = meshio.read(source)
    displacement = read_field(mesh, "displacement")
    faces = mesh.cells_dict["hexahedron"][:, HEXAHEDRON_FACES].reshape(-1, 4)
    keys = [frozenset(face) for face in faces.tolist()]
    uses = Counter(keys)
    outside = faces[[uses[key] == 1 for key in keys]]

    axes = plt.figure(figsize=(7, 3.4)).add_axes((0, -0.3, 0.85, 1.6), projection="3d", computed_zorder=False)
    polygons = import_module("mpl_toolkits.mplot3d.art3d").Poly3DCollection
    axes.add_collection3d(polygons(mesh.points[outside], facecolor="0.93", edgecolor="0.8", linewidth=0.3))
    solid = polygons((mesh.points + displacement)[outside], edgecolor="0.15", linewidth=0.3, cmap="viridis")
    solid.set_array(np.linalg.norm(displacement, axis=1)[outside].mean(axis=1))
    axes.add_collection3d(solid)
    both = np.vstack([mesh.points, mesh.points + displacement])
    low, high = both.min(axis=0), both.max(axis=0)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    axes.set_box_aspect(high - low, zoom=1.1)
    axes.view_init(elev=18, azim=-65)
    axes.set_axis_off()
    for collection in axes.collections:
        collection.set_clip_on(False)
    plt.colorbar(solid, cax=axes.figure.add_axes((0.87, 0.15, 0.025, 0.7)), label="displacement")


def draw_stokes(source: Path) -> None:
    mesh = meshio.read(source)
    velocity, pressure = read_field(mesh, "velocity"), read_field(mesh, "pressure")
    triangles = mesh.cells_dict["quad"][:, ((0, 1, 2), (0, 2, 3))].reshape(-1, 3)
    grid = tri.Triangulation(mesh.points[:, 0], mesh.points[:, 1], triangles)
    x, y = np.meshgrid(*2 * [np.linspace(0, 1, 101)])
    u, v = (tri.LinearTriInterpolator(grid, velocity[:, c])(x, y) for c in range(2))

    axes = plt.figure(figsize=(4.6, 3.7), layout="constrained").add_subplot(aspect="equal", xlim=(0, 1), ylim=(0, 1))
    plt.colorbar(axes.tricontourf(grid, pressure[:, 0], levels=14, cmap="coolwarm"), label="pressure")
    starts = [(0.5, height) for height in np.linspace(0.03, 0.42, 7)]
    axes.streamplot(x, y, u, v, start_points=starts, density=4, color="0.15", linewidth=0.8)


def draw_mpm(source: Path) -> None:
    """The default run, whose mesh has 16 by 16 cells."""
    points = np.genfromtxt(source, delimiter=",", names=True)
    figure = plt.figure(figsize=(9, 3), layout="constrained")
    panels = figure.subplots(1, 3, subplot_kw={"aspect": "equal", "xticks": [], "yticks": []})
    lines = np.linspace(0, 1, 17)
    for axes, time in zip(panels, (0.25, 0.5, 0.75), strict=True):
        now = points[np.isclose(points["time"], time)]
        axes.hlines(lines, 0, 1, color="0.8", linewidth=0.5, zorder=0)
        axes.vlines(lines, 0, 1, color="0.8", linewidth=0.5, zorder=0)
        dots = axes.scatter(now["x"], now["y"], c=now["stretch"], s=3, linewidth=0, vmin=0.88, vmax=1.12)
        axes.set(xlim=(0, 1), ylim=(0, 1), title=f"t = {time}")
    figure.colorbar(dots, ax=panels, label="stretch", shrink=0.85)


def main() -> None:
    pictures = {"hyperelasticity": draw_hyperelasticity, "stokes": draw_stokes, "mpm": draw_mpm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=pictures)
    parser.add_argument("source", type=Path, help="the file of -solution_view vtk:FILE.vtu, or of mpm's -points_file")
    args = parser.parse_args()
    pictures[args.example](args.source)
    target = Path(__file__).with_name(f"{args.example}.png")
    plt.savefig(target, dpi=100)
    import_module("PIL.Image").open(target).convert("RGB").quantize(256).save(target, optimize=True)


if __name__ == "__main__":
    main()
