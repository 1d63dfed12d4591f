exports_files(
    glob(["*.yaml"]),
    visibility = ["//:internal"],
)
