"""CxF3 (ISO 17972): XML whose objects hold spectra and refer to a specification for the grid."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.scale import Scale, as_fractions
from slabtrace_models.readers.spectrum import Found, NamedSpectrum

_SPECULAR = {"Specular_Included": "SCI", "Specular_Excluded": "SCE"}


def parse(text: str, scale: Scale | None) -> list[NamedSpectrum]:
    if "<!ENTITY" in text:
        raise BadInput("the XML declares entities, which CxF never does")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise BadInput(f"broken XML: {error}") from None
    specifications = {one.get("Id"): one for one in root.iterfind(".//{*}ColorSpecification")}
    found = [
        _spectrum(sample, values, specifications.get(values.get("ColorSpecification")))
        for sample in root.iterfind(".//{*}Object")
        for values in sample.iterfind("{*}ColorValues/{*}ReflectanceSpectrum")
    ]
    # The standard asks for fractions, but some programs write percent.
    as_standard = all(max(one.spectrum.reflectance) <= limits.MAX_REFLECTANCE for one in found)
    return as_fractions(found, scale or (Scale.FRACTION if as_standard else None))


def _spectrum(sample: Element, values: Element, specification: Element | None) -> Found:
    name = cells.text(sample.get("Name") or sample.get("Id", ""), "Name") or "spectrum"
    where = f"object {name!r}"

    def locate(band: int) -> str:
        return f"{where}, value {band + 1}"

    if specification is None or (grid := specification.find(".//{*}WavelengthRange")) is None:
        raise BadInput(f"{where} has no ColorSpecification with a WavelengthRange")
    start, step = cells.numbers(
        [values.get("StartWL") or grid.get("StartWL", ""), grid.get("Increment", "")],
        lambda index: f"{where}, {('StartWL', 'Increment')[index]}",
    )
    reflectance = cells.numbers((values.text or "").split() or [""], locate)
    wavelengths_nm = [start + step * band for band in range(len(reflectance))]
    specular = _SPECULAR.get(specification.findtext(".//{*}SphereGeometry", "").strip())
    return Found(NamedSpectrum(name, wavelengths_nm, reflectance, specular), locate)
