"""Airflow's REST API."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

router = APIRouter()


def show_error(request: Request, status: int, message: str, error: Exception) -> Response:
    return JSONResponse({"detail": message}, status)
