from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import BadInputs, EncodingOption, ScaleOption, each_readable
from slabtrace_models.readers import NamedSpectrum, read_spectra

app = typer.Typer()


@app.command()
def read(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    scale: ScaleOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Show the spectra in files, with their L*a*b* (D65, 10°)."""
    from slabtrace_models.data.colorimetry import lab

    bad = BadInputs()
    read_file = partial(read_spectra, scale=scale, encoding=encoding, on_bad_record=bad.report)
    for spectra in each_readable(files, read_file, bad):
        for spectrum in spectra:
            found = lab(spectrum.wavelengths_nm, spectrum.reflectance)
            colour = None if found is None else found.round(4).tolist()
            result = msgspec.structs.asdict(spectrum) | {"lab": colour}
            context.emit(result, _describe(spectrum, colour))


def _describe(spectrum: NamedSpectrum, colour: list[float] | None) -> str:
    grid = spectrum.wavelengths_nm
    parts = [
        spectrum.name,
        spectrum.label != spectrum.name and spectrum.label,
        spectrum.specular,
        f"{grid[0]:g}-{grid[-1]:g} nm, {len(grid)} bands",
        "L*a*b* {:.2f} {:.2f} {:.2f}".format(*colour) if colour else "too few bands for L*a*b*",
    ]
    return "  ".join(part for part in parts if part)
