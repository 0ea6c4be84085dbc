"""Prints, as JSON, what the two readers of VTK find in a result: vtk_dump.py FILE"""

import json
import sys

from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOHDF import vtkHDFReader
from vtkmodules.vtkIONetCDF import vtkNetCDFCFReader


def read(reader, path):
    reader.SetFileName(path)
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
    frames = []
    for time in times:
        reader.UpdateTimeStep(time)
        grid = reader.GetOutputDataObject(0)
        cells = grid.GetPointData().GetArray("u")
        frames.append([cells.GetValue(i) for i in range(cells.GetNumberOfValues())])
    points = [grid.GetPoint(i) for i in range(grid.GetNumberOfPoints())]
    return {"times": times, "frames": frames, "points": points}


READERS = {"netcdf": vtkNetCDFCFReader, "vtkhdf": vtkHDFReader}
json.dump({name: read(kind(), sys.argv[1]) for name, kind in READERS.items()}, sys.stdout)
