#!/bin/sh
echo {{ data_interval_end | ds_nodash }}  # expect: ds-not-local-day
