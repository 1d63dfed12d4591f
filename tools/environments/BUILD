filegroup(
    name = "environments",
    srcs = ["ensure"] + glob(["*.yml"]),
    visibility = ["//:internal"],
)
