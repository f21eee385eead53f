#!/usr/bin/env bash
# Serves PostgreSQL, MLflow (with proxied artifacts) and Prefect on 127.0.0.1, until Ctrl-C.
#
#   deployments/shared-stack.sh DIR      # then, in another shell:  . DIR/env
#
# DIR keeps the databases and artifacts between starts. `mlflow` and `prefect` must be on PATH, and
# LAFS installed with its [postgres] extra. POSTGRES_PORT, MLFLOW_PORT and PREFECT_PORT set the ports.
set -euo pipefail

mkdir -p "${1:?usage: shared-stack.sh DIR}"
cd "$1"
postgres_port=${POSTGRES_PORT:-5433} mlflow_port=${MLFLOW_PORT:-5000} prefect_port=${PREFECT_PORT:-4200}

for folder in /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done
for program in initdb mlflow prefect curl; do
  command -v $program >/dev/null || { echo "$program is not on PATH." >&2; exit 2; }
done

mkdir -p postgres
rm -f env
[ -s password ] || (umask 077 && od -An -N16 -tx1 /dev/urandom | tr -d ' ' >password)
export PGHOST=127.0.0.1 PGPORT=$postgres_port PGUSER=lafs PGPASSWORD=$(<password)
export DO_NOT_TRACK=${DO_NOT_TRACK:-true} PREFECT_SERVER_ANALYTICS_ENABLED=${PREFECT_SERVER_ANALYTICS_ENABLED:-false}

as_owner=()
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses to run as root.
  chown postgres postgres password
  as_owner=(runuser -u postgres --)
fi
[ -f postgres/PG_VERSION ] ||
  "${as_owner[@]}" "$(command -v initdb)" -D postgres -U lafs -E UTF8 -A scram-sha-256 --pwfile password >postgres.log
pg_ctl=("${as_owner[@]}" "$(command -v pg_ctl)" -D postgres)

servers=()
stop() {
  rm -f env
  for server in "${servers[@]}"; do kill -- "-$server" 2>/dev/null || true; done
  wait
  "${pg_ctl[@]}" stop -m fast >/dev/null
}
"${pg_ctl[@]}" start -w -o "-h 127.0.0.1 -p $postgres_port -k ''" >>postgres.log 2>&1 ||
  { echo "PostgreSQL did not start: see $PWD/postgres.log." >&2; exit 1; }
trap stop EXIT
trap 'exit 0' INT TERM
for database in mlflow prefect; do
  psql -d $database -c '' 2>/dev/null || createdb $database
done

set -m # A process group for each server, so that its helpers stop with it.
MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false mlflow server --host 127.0.0.1 --port "$mlflow_port" --workers 1 \
  --backend-store-uri "postgresql+psycopg2://lafs@127.0.0.1:$postgres_port/mlflow" \
  --artifacts-destination "$PWD/artifacts" </dev/null >mlflow.log 2>&1 &
servers+=($!)
PREFECT_HOME=$PWD/prefect PREFECT_UI_API_URL=http://127.0.0.1:$prefect_port/api \
  PREFECT_SERVER_DATABASE_CONNECTION_URL=postgresql+asyncpg://lafs@127.0.0.1:$postgres_port/prefect \
  prefect server start --host 127.0.0.1 --port "$prefect_port" </dev/null >prefect.log 2>&1 &
servers+=($!)
set +m

for url in "127.0.0.1:$mlflow_port/health" "127.0.0.1:$prefect_port/api/health"; do
  until curl --silent --fail --noproxy '*' --output /dev/null "http://$url"; do
    for server in "${servers[@]}"; do
      kill -0 "$server" 2>/dev/null || { echo "A server did not start: see the logs in $PWD." >&2; exit 1; }
    done
    sleep 0.5
  done
done
printf 'export %s\n' "MLFLOW_TRACKING_URI=http://127.0.0.1:$mlflow_port" \
  "PREFECT_API_URL=http://127.0.0.1:$prefect_port/api" >env
echo "Ready. In another shell: . $PWD/env"
wait -n
