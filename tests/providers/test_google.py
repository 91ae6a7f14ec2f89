JOBS = "/bigquery/v2/projects/shop/jobs"


def test_bigquery_and_storage_get_the_requests_that_the_file_describes(site, connect, schedule, stand_in):
    jobs = {}

    def insert(request):
        jobs[job_id := request.json["jobReference"]["jobId"]] = request.json | {"status": {"state": "DONE"}}
        return jobs[job_id]

    stand_in.on(f"POST {JOBS}", insert)
    stand_in.on(f"GET {JOBS}/.*", lambda request: jobs[request.path.rpartition("/")[2]])
    stand_in.on("GET /bigquery/v2/projects/shop/queries/.*", {"jobComplete": True, "totalRows": "0"})
    stand_in.on("POST /bigquery/v2/projects/shop/datasets/sales/tables", lambda request: request.json)
    stand_in.on("GET /storage/v1/b/lake/o", {"items": [{"name": "2024-03-01.csv"}]})
    stand_in.on("GET /storage/v1/b/lake/o/2024-03-01.csv", {"name": "2024-03-01.csv"})
    site.env |= {"BIGQUERY_EMULATOR_HOST": stand_in.url, "STORAGE_EMULATOR_HOST": stand_in.url}
    connect("cloud", "google_cloud_platform", extra={"is_anonymous": True, "project": "shop"})

    xcoms = schedule("google_cloud")
    assert xcoms["listed"]["return_value"] == ["2024-03-01.csv"]
    job_id = xcoms["job"]["return_value"]
    assert jobs[job_id]["configuration"]["query"] == {"query": "select '2024-03-01'", "useLegacySql": False}
    assert job_id in xcoms["job"]["_links"]["BigQuery Job Detail"]

    first, second = (jobs[each] for each in xcoms["old"]["return_value"])
    assert (first["configuration"]["query"]["query"], second["jobReference"]["location"]) == ("select 1", "EU")
    assert second["configuration"]["query"] == {
        "query": "select 20240301",
        "useLegacySql": True,
        "priority": "INTERACTIVE",
        "destinationTable": {"projectId": "shop", "datasetId": "sales", "tableId": "day_20240301"},
        "writeDisposition": "WRITE_TRUNCATE",
        "createDisposition": "CREATE_IF_NEEDED",
        "allowLargeResults": False,
    }
    [load] = [job["configuration"]["load"] for job in jobs.values() if "load" in job["configuration"]]
    assert (load["sourceUris"], load["destinationTable"]["tableId"]) == (["gs://lake/2024-03-01.csv"], "raw")

    tables = {each.json["tableReference"]["tableId"]: each.json for each in stand_in.received("POST .*/tables")}
    assert tables["empty"]["labels"] == {"day": "2024-03-01"}
    assert (
        tables["empty"]["schema"] == tables["external"]["schema"] == {"fields": [{"name": "total", "type": "INTEGER"}]}
    )
    source = tables["external"]["externalDataConfiguration"]
    assert (source["sourceUris"], source["csvOptions"]["skipLeadingRows"]) == (["gs://lake/2024-03-01.csv"], 1)
