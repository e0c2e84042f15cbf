"""The registered datasets, and the operations that apply to all of them."""

from collections.abc import Callable, Collection
from pathlib import Path
from pkgutil import resolve_name

from fir.datasets.interface import Dataset, NoFilesError
from fir.errors import FirError, Location
from fir.io.source_files import ParsedFile, SourceFile

DATASET_CLASSES = [
    "fir.datasets.eia861.dataset:Eia861",
]


def load_datasets() -> list[Dataset]:
    return [resolve_name(name)() for name in DATASET_CLASSES]


def list_files(path: Path, skip: Collection[Path] = ()) -> tuple[list[SourceFile], list[str]]:
    """`Dataset.list_files` over all datasets."""
    return merge_results(load_datasets(), lambda dataset: dataset.list_files(path, skip))


def parse_file(file: SourceFile) -> ParsedFile:
    """Parse `file` with the dataset that declares its kind. Every error has a location."""
    [dataset] = (
        dataset
        for dataset in load_datasets()
        if any(kind.name == file.kind for kind in dataset.file_kinds)
    )
    try:
        return dataset.parse(file)
    except FirError as error:
        error.location = error.location or Location(file.origin)
        raise


def merge_results[T](
    datasets: Collection[Dataset], function: Callable[[Dataset], tuple[list[T], list[str]]]
) -> tuple[list[T], list[str]]:
    """Concatenate each dataset's files and notes. Raises NoFilesError only if all of them do."""
    files, notes, errors = [], [], []
    for dataset in datasets:
        try:
            dataset_files, dataset_notes = function(dataset)
        except NoFilesError as error:
            errors.append(error)
        else:
            files += dataset_files
            notes += dataset_notes
    if len(errors) == len(datasets):
        raise errors[0]
    return files, notes
