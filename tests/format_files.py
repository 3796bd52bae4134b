"""Writing the files of cytometry and climate science, for tests."""

import netCDF4
import numpy as np

DAYS = {"units": "days since 2001-01-01"}


def write_fcs(path, events, channels, keywords=(), *, types="<f4", header_shift=0, end_shift=0):
    """`channels` has a dict for each column, such as {"N": "FITC-A", "S": "CD3"}."""
    types = [types] * len(channels) if isinstance(types, str) else types
    event = np.dtype([("", kind) for kind in types])
    content = np.rec.fromarrays(np.transpose(events), dtype=event).tobytes()
    first, last = 4096, 4096 + len(content) - 1 + end_shift
    text = {"$BEGINDATA": first, "$ENDDATA": last, "$PAR": len(channels), "$TOT": len(events)}
    text["$BYTEORD"] = "4,3,2,1" if types[0][0] == ">" else "1,2,3,4"
    text["$DATATYPE"] = {"f4": "F", "f8": "D"}.get(types[0][1:], "I")
    text |= {"$MODE": "L", "$NEXTDATA": 0, **dict(keywords)}
    for at, channel in enumerate(channels):
        own = channel | {"B": 8 * event[at].itemsize}
        own |= {"E": own.get("E", "0,0"), "R": own.get("R", 262144)}
        text |= {f"$P{at + 1}{key}": value for key, value in own.items()}
    words = [str(word).replace("/", "//") for pair in text.items() for word in pair]
    segment = "/".join(["", *words, ""]).encode()
    offsets = (58, 57 + len(segment), first + header_shift, last, 0, 0)
    header = b"FCS3.1    " + b"".join(b"%8d" % offset for offset in offsets)
    path.write_bytes((header + segment).ljust(first) + content)
    return path


def write_netcdf(path, variables, format="NETCDF4", **options):
    """Each variable is (dimensions, values), perhaps with attributes, and is stored as given."""
    with netCDF4.Dataset(path, "w", format=format) as dataset:
        for name, (dimensions, values, *facts) in variables.items():
            values, facts = np.asarray(values), dict(*facts)
            for dimension, size in zip(dimensions.split(), values.shape, strict=True):
                if dimension not in dataset.dimensions:
                    dataset.createDimension(dimension, size)
            kind = str if values.dtype.kind == "U" else values.dtype
            fill = facts.pop("_FillValue", None)
            variable = dataset.createVariable(
                name, kind, dimensions.split(), fill_value=fill, **options
            )
            variable.set_auto_maskandscale(False)
            variable[:] = values
            variable.setncatts(facts)
    return path


def gridded(values, lat, lon, days=None, time=DAYS, **facts):
    """The variables of a file with `slp` over time, latitude and longitude."""
    return {
        "time": ("time", np.arange(len(values), dtype=float) if days is None else days, time),
        "lat": ("lat", np.array(lat, np.float32), {"units": "degrees_north"}),
        "lon": ("lon", np.array(lon, np.float32), {"units": "degrees_east"}),
        "slp": ("time lat lon", values, {"units": "hPa", **facts}),
    }
