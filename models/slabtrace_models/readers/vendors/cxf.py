"""Reads CxF3 (ISO 17972): XML whose objects hold spectra, and name their grid's specification."""

import re
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.context import ReadContext, Scale
from slabtrace_models.readers.scale import as_fractions
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum

MARK = re.compile(r"\A\s*<")

_DECLARATION = re.compile(
    rb"""<\?xml [^>]{0,40}encoding=["']((?:iso|windows|shift|gb)[\w-]+)""", re.I
)
_SPECULAR = {"Specular_Included": "SCI", "Specular_Excluded": "SCE"}


class _Specification(NamedTuple):
    start_nm: str
    step_nm: str
    specular: str | None


def declared_encoding(data: bytes) -> str | None:
    """The code page that an XML file states for itself."""
    found = _DECLARATION.match(data)
    return found[1].decode() if found else None


def parse(text: str, context: ReadContext) -> list[NamedSpectrum]:
    if text.count("<") > limits.MAX_XML_TAGS:
        raise BadInput(f"the XML is too large: the limit is {limits.MAX_XML_TAGS:,} tags")
    if "<!ENTITY" in text:
        raise BadInput("the XML declares entities, which CxF never does")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise BadInput(f"broken XML: {error}") from None
    specifications = dict(map(_specification, root.iterfind("*/*/{*}ColorSpecification")))
    found = []
    for sample in root.iterfind(".//{*}Object"):
        for values in sample.iterfind("{*}ColorValues/{*}ReflectanceSpectrum"):
            with context.record():
                specification = specifications.get(values.get("ColorSpecification"))
                found.append(_spectrum(sample, values, specification))
    return as_fractions(found, context, Scale.FRACTION)


def _specification(element: Element) -> tuple[str | None, _Specification]:
    grid = next((one.attrib for one in element.iterfind(".//{*}WavelengthRange")), {})
    specular = _SPECULAR.get(element.findtext(".//{*}SphereGeometry", "").strip())
    start_nm, step_nm = grid.get("StartWL", ""), grid.get("Increment", "")
    return element.get("Id"), _Specification(start_nm, step_nm, specular)


def _spectrum(
    sample: Element, values: Element, specification: _Specification | None
) -> RawSpectrum:
    name = cells.text(sample.get("Name") or sample.get("Id", ""), "Name") or "spectrum"
    where = f"object {name!r}"

    def locate(band: int) -> str:
        return f"{where}, value {band + 1}"

    if specification is None:
        raise BadInput(f"{where} refers to no ColorSpecification, so its wavelengths are unknown")
    start, step = cells.numbers(
        [values.get("StartWL") or specification.start_nm, specification.step_nm],
        lambda index: f"{where}, WavelengthRange {('StartWL', 'Increment')[index]}",
    )
    if step <= 0:
        raise BadInput(f"{where}: the Increment of its wavelengths is {step:g}")
    reflectance = cells.numbers((values.text or "").split() or [""], locate)
    wavelengths_nm = [start + step * band for band in range(len(reflectance))]
    return RawSpectrum(
        NamedSpectrum(name, wavelengths_nm, reflectance, specification.specular), locate
    )
