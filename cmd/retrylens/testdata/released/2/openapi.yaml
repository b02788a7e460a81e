# Served as /api/v1/openapi.json. e2e/openapi_test.go holds it to the routes and to their answers.
# openapi.go adds the parameter idempotency_key to every operation but a GET, and if_match beside each PUT.
openapi: 3.0.3
info:
  title: retrylens
  version: '1'
  description: What LLM agents really attempted, what it cost, and what to change. Money is a decimal string in US dollars, and a name that ends in _ns is nanoseconds. Answers may gain fields and values. Where a route takes a scope, the parameter label.KEY picks a label too, and the value (none) picks runs that have none. An answer names the parameters that were not understood under ignored.
  license:
    name: Apache-2.0
security: [{token: []}, {}]
x-tags: &tags
  environment: {type: string}
  version: {type: string}
  team: {type: string}
  labels: {type: object, additionalProperties: {type: string}}
x-scope: &scope
  <<: *tags
  service: {type: string}
  user: {type: string}
paths:
  /api/v1/totals:
    get:
      operationId: getTotals
      summary: Totals of the runs that meet the filters
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/tool'
        - $ref: '#/components/parameters/target'
        - $ref: '#/components/parameters/task'
        - $ref: '#/components/parameters/class'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/outcome'
        - $ref: '#/components/parameters/min_multiplication'
        - $ref: '#/components/parameters/answered_without'
        - $ref: '#/components/parameters/instance'
        - $ref: '#/components/parameters/has'
        - $ref: '#/components/parameters/q'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Totals'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/gaps:
    get:
      operationId: getGaps
      summary: What those totals do not know
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/tool'
        - $ref: '#/components/parameters/target'
        - $ref: '#/components/parameters/task'
        - $ref: '#/components/parameters/class'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/outcome'
        - $ref: '#/components/parameters/min_multiplication'
        - $ref: '#/components/parameters/answered_without'
        - $ref: '#/components/parameters/instance'
        - $ref: '#/components/parameters/has'
        - $ref: '#/components/parameters/q'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Gaps'
                  - type: object
                    required: [blind_services]
                    properties:
                      blind_services: {type: array, items: {type: string}}
                      audit_behind_seconds: {type: number, description: 'How long the oldest live evidence has waited for its audit. Absent up to a minute.'}
                      audit_failure: {type: string, description: 'Why the audit is failing. Absent while it works.'}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/runs:
    get:
      operationId: listRuns
      summary: Runs that meet the filters
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/tool'
        - $ref: '#/components/parameters/target'
        - $ref: '#/components/parameters/task'
        - $ref: '#/components/parameters/class'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/outcome'
        - $ref: '#/components/parameters/min_multiplication'
        - $ref: '#/components/parameters/answered_without'
        - $ref: '#/components/parameters/instance'
        - $ref: '#/components/parameters/has'
        - $ref: '#/components/parameters/q'
        - name: sort
          in: query
          schema:
            type: string
            enum: [start, calls, attempts, retries, multiplication, tokens, cost, retry_cost, loop_cost, waste, duration, time_lost]
        - $ref: '#/components/parameters/order'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [runs, next_cursor]
                properties:
                  runs: {type: array, items: {$ref: '#/components/schemas/RunEntry'}}
                  next_cursor: {$ref: '#/components/schemas/Cursor'}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/runs/{id}:
    get:
      operationId: getRun
      summary: A run, with its calls and attempts
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Run'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/imports:
    post:
      operationId: importTraces
      summary: Store and audit files of traces, as OTLP or as another tool saved them
      requestBody:
        required: true
        content:
          '*/*': {}
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, format: binary, description: Repeat it for several files.}
      responses:
        '201':
          description: Stored and audited
          content:
            application/json:
              schema:
                type: object
                required: [files, records, traces, skipped, from, to]
                properties:
                  files: {type: array, items: {type: string}}
                  records: {type: integer}
                  traces: {type: integer}
                  skipped: {type: integer, description: Records that could not be read.}
                  first_skipped: {type: string, description: What was wrong with the first of them.}
                  from: {type: string, format: date-time, description: "With `to`, a range that holds every record's start."}
                  to: {type: string, format: date-time}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/evidence:
    get:
      operationId: exportEvidence
      summary: The evidence of the runs that meet the filters, as lines of OTLP JSON
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/tool'
        - $ref: '#/components/parameters/target'
        - $ref: '#/components/parameters/task'
        - $ref: '#/components/parameters/class'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/outcome'
        - $ref: '#/components/parameters/min_multiplication'
        - $ref: '#/components/parameters/answered_without'
        - $ref: '#/components/parameters/instance'
        - $ref: '#/components/parameters/has'
        - $ref: '#/components/parameters/q'
      responses: {'200': {description: OK, content: {application/jsonl: {}}}, default: {$ref: '#/components/responses/Failure'}}
  /api/v1/tasks/{id}:
    get:
      operationId: getTask
      summary: A task's totals, runs and passes, oldest first
      parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/cursor'}]
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [id, totals, runs, next_cursor, passes, more_passes]
                properties:
                  passes: {type: array, items: {$ref: '#/components/schemas/TaskPass'}}
                  more_passes: {type: boolean, description: '`more_passes` says that later passes are left out. Each run holds its own.'}
                  id: {type: string}
                  totals: {$ref: '#/components/schemas/Totals'}
                  runs: {type: array, items: {$ref: '#/components/schemas/RunEntry'}}
                  next_cursor: {$ref: '#/components/schemas/Cursor'}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/breakers:
    get:
      operationId: listBreakers
      summary: Circuit breakers, and the targets that needed one
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Breakers'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/setup:
    get:
      operationId: getSetup
      summary: What each service's telemetry shows, and the snippets that close its gaps
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [services]
                properties:
                  services: {type: array, items: {allOf: [{$ref: '#/components/schemas/ServiceSetup'}, {type: object, required: [snippets], properties: {snippets: {type: array, items: {$ref: '#/components/schemas/Snippet'}}}}]}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/breakdown:
    get:
      operationId: getBreakdown
      summary: The totals in groups, which add up to them
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/tool'
        - $ref: '#/components/parameters/target'
        - $ref: '#/components/parameters/task'
        - $ref: '#/components/parameters/class'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/outcome'
        - $ref: '#/components/parameters/has'
        - $ref: '#/components/parameters/limit'
        - {name: by, in: query, description: 'service (the default), environment, version, team, user, model, tool or label.KEY.', schema: {type: string}}
        - {name: sort, in: query, description: What picks the named groups., schema: {type: string, enum: [cost, waste]}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {type: object, required: [by, groups], properties: {by: {type: string}, groups: {type: array, items: {$ref: '#/components/schemas/Group'}}}}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/releases:
    get:
      operationId: listReleases
      summary: Each service's versions, the last to be first seen first
      parameters:
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
      responses:
        '200': {description: OK, content: {application/json: {schema: {type: object, required: [releases], properties: {releases: {type: array, items: {$ref: '#/components/schemas/Release'}}}}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/releases/compare:
    get:
      operationId: compareReleases
      summary: Two versions of a service, or two periods, side by side
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - {name: a, in: query, description: The earlier version. It needs service., schema: {type: string}}
        - {name: a_from, in: query, schema: {type: string, format: date-time}}
        - {name: a_to, in: query, schema: {type: string, format: date-time}}
        - {name: b, in: query, description: The later version. It needs service., schema: {type: string}}
        - {name: b_from, in: query, schema: {type: string, format: date-time}}
        - {name: b_to, in: query, schema: {type: string, format: date-time}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ReleaseComparison'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/fixes:
    get:
      operationId: listFixes
      summary: The findings that are marked fixed, and what later runs make of that
      parameters:
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
      responses:
        '200': {description: OK, content: {application/json: {schema: {type: object, required: [fixes], properties: {fixes: {type: array, items: {$ref: '#/components/schemas/Fix'}}}}}}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: markFixed
      summary: Mark a rule's findings about a target as fixed, in a scope
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [rule]
              properties:
                <<: *scope
                rule: {type: string}
                target: {type: string}
                note: {type: string}
      responses:
        '201': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Fix'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/fixes/{id}:
    delete:
      operationId: unmarkFixed
      summary: Remove a mark
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '204': {description: Removed}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/erasures:
    post:
      operationId: eraseUser
      summary: Say what is stored of a user, and with yes remove it
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [user], properties: {user: {type: string}, 'yes': {type: boolean}}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Erasure'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/findings:
    get:
      operationId: listFindings
      summary: Findings by rule, service and target, ranked by waste
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/target'
        - {name: severity, in: query, schema: {type: string}}
        - {name: sort, in: query, schema: {type: string, enum: [cost, time, attempts, runs]}}
        - $ref: '#/components/parameters/order'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [findings]
                properties:
                  findings: {type: array, items: {$ref: '#/components/schemas/FindingGroup'}}
                  trend_start: {type: string, format: date-time}
                  trend_step_ns: {type: integer}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/mutes:
    get:
      operationId: listMutes
      summary: The mutes in force
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Mutes'}}}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: mute
      summary: Mute a rule for a target, in a scope
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [rule, reason]
              properties:
                rule: {type: string}
                <<: *scope
                target: {type: string}
                reason: {type: string}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Mutes'}}}}
        default: {$ref: '#/components/responses/Failure'}
    delete:
      operationId: unmute
      summary: Lift a mute
      parameters:
        - {name: rule, in: query, required: true, schema: {type: string}}
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/target'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Mutes'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/cases:
    get:
      operationId: listCases
      summary: Writes of unknown outcome
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - {name: state, in: query, description: 'A state, queued (open, or decided and with new evidence), closed or all. By default all but withdrawn.', schema: {type: string}}
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/tool'
        - {name: step, in: query, description: The safe step that was taken., schema: {type: string}}
        - {name: kind, in: query, schema: {type: string}}
        - $ref: '#/components/parameters/outcome'
        - {name: run, in: query, description: A run's id., schema: {type: string}}
        - {name: drills, in: query, description: 'Whether to list only the cases of drills, or none of them.', schema: {type: string}}
        - {name: q, in: query, description: 'A case''s id, a run''s id, or part of a business reference.', schema: {type: string}}
        - {name: older_than, in: query, description: 'A duration, such as 48h.', schema: {type: string}}
        - {name: opened_from, in: query, schema: {type: string, format: date-time}}
        - $ref: '#/components/parameters/order'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [cases, next_cursor]
                properties:
                  cases: {type: array, items: {$ref: '#/components/schemas/Case'}}
                  next_cursor: {$ref: '#/components/schemas/Cursor'}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/cases/decisions:
    post:
      operationId: decideCases
      summary: Decide several cases
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [state, cases]
              properties:
                state: {type: string, enum: [open, happened, not_happened, duplicated, compensated, not_a_write]}
                note: {type: string}
                cases:
                  type: array
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: {type: string}
                      version: {type: string, description: 'The version that was read. If the case has changed since, the answer is 409.'}
                  maxItems: 1000
      responses: {'204': {description: Done}, default: {$ref: '#/components/responses/Failure'}}
  /api/v1/cases/{id}:
    get:
      operationId: getCase
      summary: A case, with its history and a handoff
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/CaseWithHistory'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/cases/{id}/decisions:
    post:
      operationId: decideCase
      summary: Decide or reopen a case
      parameters: [{$ref: '#/components/parameters/id'}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [state]
              properties:
                state: {type: string, enum: [open, happened, not_happened, duplicated, compensated, not_a_write]}
                note: {type: string}
                version: {type: string, description: 'The version that was read. If the case has changed since, the answer is 409.'}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/CaseWithHistory'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/tools:
    get:
      operationId: listTools
      summary: The tools that were seen or declared
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [tools]
                properties:
                  tools: {type: array, items: {$ref: '#/components/schemas/Tool'}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/tools/{name}:
    get:
      operationId: getTool
      summary: A tool, with the history of its declaration
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/Tool'
                  - {type: object, required: [history], properties: {history: {type: array, items: {$ref: '#/components/schemas/ToolChange'}}}}
        default: {$ref: '#/components/responses/Failure'}
    put:
      operationId: declareTool
      summary: Replace a tool's declaration
      parameters: [{name: name, in: path, required: true, schema: {type: string}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Declaration'}}}}
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {type: object, required: [reaudited_runs], properties: {reaudited_runs: {type: integer}}}}
        default: {$ref: '#/components/responses/Failure'}
    delete:
      operationId: undeclareTool
      summary: Remove a tool's declaration
      parameters: [{name: name, in: path, required: true, schema: {type: string}}]
      responses:
        '200':
          description: OK
          content:
            application/json: {schema: {type: object, required: [reaudited_runs], properties: {reaudited_runs: {type: integer}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/bills:
    get:
      operationId: getBills
      summary: Bills set against telemetry and the tap
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/provider'
        - $ref: '#/components/parameters/account'
        - $ref: '#/components/parameters/key'
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/workspace'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Bills'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/bills/calls:
    get:
      operationId: listBilledCalls
      summary: Billed calls with their runs, largest difference first
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/provider'
        - $ref: '#/components/parameters/account'
        - $ref: '#/components/parameters/key'
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/workspace'
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100000}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [calls]
                properties:
                  calls: {type: array, items: {$ref: '#/components/schemas/BilledCall'}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/bills/compare:
    get:
      operationId: comparePeriods
      summary: Why the cost changed between two periods; by default yesterday and the day before
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - {name: before_from, in: query, schema: {type: string, format: date-time}}
        - {name: before_to, in: query, schema: {type: string, format: date-time}}
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Comparison'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/bills/imports:
    get:
      operationId: listBillImports
      summary: Imported bills, newest first
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [imports]
                properties:
                  imports: {type: array, items: {$ref: '#/components/schemas/BillImport'}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: importBill
      summary: Import a bill
      parameters:
        - {name: name, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}}
        - {name: dates, in: query, schema: {type: string, enum: [day-first, month-first]}}
        - {name: decimal, in: query, schema: {type: string, enum: [point, comma]}}
        - {name: rate, in: query, description: 'US dollars for one unit of a cloud bill''s currency, as `1.08` or `EUR=1.08 GBP=1.27`.', schema: {type: string}}
        - {name: preview, in: query, description: Store nothing., schema: {type: boolean}}
      requestBody:
        required: true
        content:
          '*/*': {}
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, format: binary, description: Repeat it for the parts of one export of a cloud.}
                rate: {type: string}
                account: {type: string}
                dates: {type: string}
                decimal: {type: string}
      responses:
        '201': {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/BillPreview'}}}}
        '200': {description: A preview, content: {application/json: {schema: {$ref: '#/components/schemas/BillPreview'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/bills/imports/{id}:
    delete:
      operationId: undoBillImport
      summary: Undo an import
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/BillImport'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/bills/meters:
    get:
      operationId: listBillMeters
      summary: The meters of the cloud bills, the unknown ones first
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [meters]
                properties:
                  meters: {type: array, items: {$ref: '#/components/schemas/BillMeter'}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: mapBillMeter
      summary: Say what a meter stands for, in all bills
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/BillMapping'}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/BillMapping'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/budgets:
    get:
      operationId: listBudgets
      summary: The budgets in force
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [budgets]
                properties:
                  budgets: {type: array, items: {$ref: '#/components/schemas/Trigger'}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: addBudget
      summary: Add a budget
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/BudgetDraft'}}}}
      responses:
        '201': {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/Trigger'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/budgets/preview:
    get:
      operationId: previewBudget
      summary: How often a budget would have fired, and what it would have blocked
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - {name: metric, in: query, required: true, schema: {type: string, enum: [retries, retry_cost, multiplication, waste, cost]}}
        - {name: limit, in: query, required: true, schema: {type: number}}
        - {name: per, in: query, description: 'run, task or a duration such as 1h.', schema: {type: string}}
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/target'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/BudgetPreview'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/budgets/{id}:
    get:
      operationId: getBudget
      summary: A budget, with its history and what it refused or observed
      parameters:
        - $ref: '#/components/parameters/id'
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/TriggerWithHistory'}}}}
        default: {$ref: '#/components/responses/Failure'}
    put:
      operationId: replaceBudget
      summary: Replace a budget
      parameters: [{$ref: '#/components/parameters/id'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/BudgetDraft'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Trigger'}}}}
        default: {$ref: '#/components/responses/Failure'}
    delete:
      operationId: removeBudget
      summary: Remove a budget
      parameters: [{$ref: '#/components/parameters/id'}]
      responses: {'204': {description: Done}, default: {$ref: '#/components/responses/Failure'}}
  /api/v1/budgets/{id}/test:
    post:
      operationId: testBudget
      summary: Send a test to a budget's channels
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [deliveries]
                properties:
                  deliveries: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/watches:
    get:
      operationId: listWatches
      summary: The watches in force
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [watches]
                properties:
                  watches: {type: array, items: {$ref: '#/components/schemas/Trigger'}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: addWatch
      summary: Add a watch
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WatchDraft'}}}}
      responses:
        '201': {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/Trigger'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/watches/{id}:
    get:
      operationId: getWatch
      summary: A watch, with its history
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/TriggerWithHistory'}}}}
        default: {$ref: '#/components/responses/Failure'}
    put:
      operationId: replaceWatch
      summary: Replace a watch
      parameters: [{$ref: '#/components/parameters/id'}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WatchDraft'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Trigger'}}}}
        default: {$ref: '#/components/responses/Failure'}
    delete:
      operationId: removeWatch
      summary: Remove a watch
      parameters: [{$ref: '#/components/parameters/id'}]
      responses: {'204': {description: Done}, default: {$ref: '#/components/responses/Failure'}}
  /api/v1/watches/{id}/test:
    post:
      operationId: testWatch
      summary: Send a test to a watch's channels
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [deliveries]
                properties:
                  deliveries: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/alerts:
    get:
      operationId: listAlerts
      summary: Alerts, newest first
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/trigger'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [alerts, next_cursor]
                properties:
                  alerts: {type: array, items: {$ref: '#/components/schemas/Alert'}}
                  next_cursor: {$ref: '#/components/schemas/Cursor'}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/deliveries:
    get:
      operationId: listDeliveries
      summary: Messages to channels with their tries, newest first
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/trigger'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [deliveries, next_cursor]
                properties:
                  deliveries: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
                  next_cursor: {$ref: '#/components/schemas/Cursor'}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/deliveries/{id}/resend:
    post:
      operationId: resendDelivery
      summary: Send a message that failed again
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '202':
          description: It is in the outbox again
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Delivery'}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/digest:
    get:
      operationId: previewDigest
      summary: The weekly digest of the seven days up to now, or up to a time
      parameters:
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - {name: weekday, in: query, schema: {type: string}}
        - {name: at, in: query, schema: {type: string}}
        - {name: time_zone, in: query, schema: {type: string}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [summary, digest, sections, next_due]
                properties:
                  summary: {type: string}
                  digest: {$ref: '#/components/schemas/Digest'}
                  sections: {type: array, items: {$ref: '#/components/schemas/DigestSection'}}
                  next_due: {type: string, format: date-time}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/silences:
    get:
      operationId: listSilences
      summary: The silences in force
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [silences]
                properties:
                  silences: {type: array, items: {$ref: '#/components/schemas/Silence'}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: addSilence
      summary: Keep alerts from being sent for a while
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [for]
              properties:
                for: {type: string, description: 'A duration, such as 4h.'}
                trigger_id: {type: string}
                <<: *scope
                reason: {type: string}
      responses:
        '201': {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/Silence'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/silences/{id}:
    delete:
      operationId: endSilence
      summary: End a silence
      parameters: [{$ref: '#/components/parameters/id'}]
      responses: {'204': {description: Done}, default: {$ref: '#/components/responses/Failure'}}
  /api/v1/stops:
    get:
      operationId: listStops
      summary: The stops in force, and the last 200 that were lifted
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                required: [stops, lifted]
                properties:
                  stops: {type: array, items: {$ref: '#/components/schemas/Stop'}}
                  lifted: {type: array, items: {$ref: '#/components/schemas/Stop'}}
        default: {$ref: '#/components/responses/Failure'}
    post:
      operationId: addStop
      summary: Refuse the model requests of a run, a task or a service
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Exactly one of run, task and service.
              properties:
                run: {type: string}
                task: {type: string}
                service: {type: string}
                reason: {type: string, maxLength: 500}
      responses:
        '200': {description: It was stopped already, content: {application/json: {schema: {$ref: '#/components/schemas/Stop'}}}}
        '201': {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/Stop'}}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/stops/{id}:
    delete:
      operationId: liftStop
      summary: Lift a stop
      parameters: [{$ref: '#/components/parameters/id'}]
      responses: {'204': {description: Done}, default: {$ref: '#/components/responses/Failure'}}
  /api/v1/what-if:
    get:
      operationId: replay
      summary: Replay the runs that meet the filters under another retry policy
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/range'
        - $ref: '#/components/parameters/service'
        - $ref: '#/components/parameters/environment'
        - $ref: '#/components/parameters/version'
        - $ref: '#/components/parameters/team'
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/model'
        - $ref: '#/components/parameters/tool'
        - $ref: '#/components/parameters/target'
        - $ref: '#/components/parameters/task'
        - $ref: '#/components/parameters/class'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/outcome'
        - $ref: '#/components/parameters/min_multiplication'
        - $ref: '#/components/parameters/answered_without'
        - $ref: '#/components/parameters/instance'
        - $ref: '#/components/parameters/has'
        - $ref: '#/components/parameters/q'
        - name: layer
          in: query
          description: The one layer that may retry.
          schema: {type: string, enum: [outermost, innermost, http, sdk, framework, app, model]}
        - {name: budget, in: query, description: Most retries in a run., schema: {type: integer}}
        - {name: stop_on_permanent, in: query, schema: {type: boolean}}
        - {name: loop_rounds, in: query, schema: {type: integer, minimum: 4}}
        - {name: resume, in: query, schema: {type: boolean}}
        - {name: breaker_after, in: query, description: Failures after which a breaker opens., schema: {type: integer}}
        - {name: cooldown, in: query, description: 'How long it stays open, such as 30s.', schema: {type: string}}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                allOf:
                  - $ref: '#/components/schemas/WhatIf'
                  - {type: object, required: [matching_runs], properties: {matching_runs: {type: integer}}}
        default: {$ref: '#/components/responses/Failure'}
  /api/v1/openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      responses:
        '200': {description: OK, content: {application/json: {schema: {type: object, additionalProperties: true}}}}
        default: {$ref: '#/components/responses/Failure'}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The value of --token, or of --viewer-token for GET alone. A server with no token asks for none.
  parameters:
    idempotency_key:
      name: Idempotency-Key
      in: header
      description: Every POST, PUT and DELETE takes it. For 7 days, a repeat with the same key changes nothing and gets the first answer, with the header Idempotent-Replayed. It gets 409 if the outcome of the first is unknown, and 422 if that was another request.
      schema: {type: string, maxLength: 255}
    if_match:
      name: If-Match
      in: header
      description: The ETag of the GET at this address. The answer is 412 if there has been a change since.
      schema: {type: string}
    id: {name: id, in: path, required: true, schema: {type: string}}
    from:
      name: from
      in: query
      description: Start of the time range. Without a range, all time.
      schema: {type: string, format: date-time}
    to: {name: to, in: query, description: 'End of the time range, excluded.', schema: {type: string, format: date-time}}
    range:
      name: range
      in: query
      description: A range that ends now, or yesterday in UTC. from and to win over it.
      schema: {type: string, enum: [15m, 1h, 24h, 7d, 30d, all, yesterday]}
    service: {name: service, in: query, schema: {type: string}}
    environment: {name: environment, in: query, schema: {type: string}}
    version: {name: version, in: query, schema: {type: string}}
    team: {name: team, in: query, schema: {type: string}}
    target: {name: target, in: query, description: The name of a model or a tool., schema: {type: string}}
    model: {name: model, in: query, schema: {type: string}}
    tool: {name: tool, in: query, schema: {type: string}}
    rule: {name: rule, in: query, description: A rule's id., schema: {type: string}}
    outcome:
      name: outcome
      in: query
      description: How the run ended.
      schema: {type: string, enum: [succeeded, failed, unfinished, parked, handed_off, compensated]}
    user: {name: user, in: query, schema: {type: string}}
    task: {name: task, in: query, schema: {type: string}}
    class: {name: class, in: query, description: 'A failure class, such as transient.', schema: {type: string}}
    answered_without:
      name: answered_without
      in: query
      description: A breaker's name. Picks the runs that it turned away, and that ended as a success without reaching its target afterwards.
      schema: {type: string}
    instance:
      name: instance
      in: query
      description: The process that made the run, as a breaker names it.
      schema: {type: string}
    min_multiplication:
      name: min_multiplication
      in: query
      description: Least attempts per call.
      schema: {type: number, minimum: 0}
    has:
      name: has
      in: query
      description: A figure that is not zero, such as retries, or a mark, such as blind.
      schema: {type: string}
    q: {name: q, in: query, description: 'A trace id, its first eight digits or more, or a response id.', schema: {type: string}}
    cursor: {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
    limit: {name: limit, in: query, description: Most entries in the answer., schema: {type: integer, minimum: 1, maximum: 1000}}
    order: {name: order, in: query, schema: {type: string, enum: [desc, asc]}}
    provider: {name: provider, in: query, schema: {type: string}}
    account: {name: account, in: query, schema: {type: string}}
    key: {name: key, in: query, schema: {type: string}}
    project: {name: project, in: query, schema: {type: string}}
    workspace: {name: workspace, in: query, schema: {type: string}}
    trigger: {name: trigger, in: query, description: The id of a budget or a watch., schema: {type: string}}
  responses:
    Failure:
      description: 400 bad input, 401 no valid token, 403 a viewer or a foreign host or origin, 404 an unknown id, 409 a conflict, 413 too large, 422 an unreadable bill, 429 too many wrong tokens, 503 ClickHouse is away.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Action: {type: string, enum: [alert, observe, block], description: What a spent budget does. The default is alert.}
    Alert:
      type: object
      required: [id, trigger_id, name, event, summary, url, raised]
      properties:
        id: {type: string, description: '`id` is derived from the trigger and the subject, so nothing alerts twice.'}
        trigger_id: {type: string}
        name: {type: string}
        event: {$ref: '#/components/schemas/Event'}
        <<: *scope
        target: {type: string}
        run_id: {type: string}
        task: {type: string}
        case_id: {type: string}
        metric: {$ref: '#/components/schemas/Metric'}
        value: {type: string}
        limit: {type: string}
        per: {type: string}
        summary: {type: string, description: '`summary` says what passed which limit and by how much, and `cause` why.'}
        cause: {type: string}
        url: {type: string, description: '`url` is the page to open. It is a path until the alert is put in a message.'}
        trace_url: {type: string, description: The run's trace in the tool that the config's trace_url names.}
        stop_url: {type: string, description: '`stop_url` is the page with a stop button. Only a message has it.'}
        lasting: {type: boolean, description: '`lasting` marks a condition, which resolves when it ends.'}
        raised: {type: string, format: date-time}
        resolved: {type: string, format: date-time}
        silenced: {type: boolean, description: '`silenced` alerts are recorded and not sent.'}
        undelivered:
          type: array
          description: Its messages that failed for good.
          items:
            type: object
            required: [delivery_id, channel, result]
            properties:
              delivery_id: {type: string}
              channel: {$ref: '#/components/schemas/Channel'}
              result: {type: string}
        digest: {$ref: '#/components/schemas/Digest'}
        sections: {type: array, items: {$ref: '#/components/schemas/DigestSection'}}
    Attempt:
      type: object
      required: [target, start, end, span_ids]
      properties:
        target: {$ref: '#/components/schemas/Target'}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        untimed: {type: boolean, description: '`untimed` marks an attempt known from a count or a log line. `start` and `end` then bound it, and the waits before and after it are unknown.'}
        path: {type: array, items: {type: integer}}
        layer: {$ref: '#/components/schemas/LayerName'}
        wait_ns: {type: integer}
        silent: {type: boolean, description: '`silent` attempts have no model or tool span of their own.'}
        tapped: {type: boolean, description: '`tapped` is set when the tap saw the requests of the attempt''s model or tool span.'}
        failure: {$ref: '#/components/schemas/Class'}
        cause: {type: string, description: '`cause` is the failure in a word or two, such as "503" or "timeout".'}
        error: {type: string}
        method: {type: string}
        url: {type: string}
        status: {type: integer}
        retry_after_ns: {type: integer}
        key_hash: {type: string, description: '`key_hash` is a hash of the idempotency key.'}
        reply: {$ref: '#/components/schemas/Reply'}
        response_id: {type: string}
        response_model: {type: string}
        usage: {$ref: '#/components/schemas/Usage'}
        fetched: {type: boolean, description: 'The attempt is known only from a later fetch of its stored response.'}
        usage_missing: {type: boolean, description: '`usage_missing` marks a model attempt with no `usage` that may have been billed.'}
        price: {$ref: '#/components/schemas/Price'}
        billing: {$ref: '#/components/schemas/Billing'}
        estimate: {$ref: '#/components/schemas/Estimate'}
        span_ids: {type: array, items: {type: string}, description: '`span_ids` name the evidence: spans, log records and tap records.'}
        refused: {$ref: '#/components/schemas/Refusal'}
    BillCause:
      type: string
      description: 'Known values: runs, calls_per_run, model_mix, tokens_per_call, cache_misses, prices, retries, loops.'
    BillDaySum:
      type: object
      required: [day, logged_usd, tapped_usd, billed_usd, unseen_usd]
      properties:
        day: {type: string, format: date-time}
        logged_usd: {$ref: '#/components/schemas/Decimal'}
        tapped_usd: {$ref: '#/components/schemas/Decimal'}
        billed_usd: {nullable: true, allOf: [{$ref: '#/components/schemas/Decimal'}]}
        unseen_usd: {$ref: '#/components/schemas/Decimal'}
        before_telemetry: {type: boolean}
    BillGap:
      type: object
      required: [usd, tap_proven_usd, bill_proven_usd, price_difference_usd, price_unchecked, remainder_usd, inferred]
      properties:
        usd: {$ref: '#/components/schemas/Decimal'}
        tap_proven_usd: {$ref: '#/components/schemas/Decimal'}
        bill_proven_usd: {$ref: '#/components/schemas/Decimal'}
        price_difference_usd: {$ref: '#/components/schemas/Decimal'}
        price_unchecked: {type: boolean, description: '`price_unchecked` is set where a bill lacks the tokens or the cost. The remainder may then hold price differences.'}
        remainder_usd: {$ref: '#/components/schemas/Decimal'}
        inferred: {$ref: '#/components/schemas/BillInferred'}
    BillGrain: {type: string, description: 'Known values: buckets, calls, gateway_calls.'}
    BillImport:
      allOf:
        - $ref: '#/components/schemas/Period'
        - type: object
          required: [name, requests, input_tokens, output_tokens, cost_usd, format, title, grain, series, rows]
          properties:
            id: {type: string}
            name: {type: string}
            account: {type: string, description: '`account` keeps apart bills of one provider that describe different calls.'}
            imported_at: {type: string, format: date-time}
            synced: {type: boolean, description: '`synced` marks a report that was pulled from an admin API.'}
            requests: {type: integer, nullable: true}
            input_tokens: {type: integer, nullable: true}
            output_tokens: {type: integer, nullable: true}
            cost_usd: {nullable: true, allOf: [{$ref: '#/components/schemas/Decimal'}]}
            format: {type: string}
            title: {type: string}
            grain: {$ref: '#/components/schemas/BillGrain'}
            series: {type: array, items: {$ref: '#/components/schemas/BillSeries'}, description: '`series` is empty for a file without figures.'}
            rows: {type: integer}
            replaced: {type: string, description: '`replaced` is `wholly` or `partly` for an import whose place later ones took.'}
            cloud: {type: boolean, description: '`cloud` marks the bill of a whole account, of which only the model rows are kept.'}
            other_rows: {type: integer, description: '`other_rows` and `other_usd` are what a cloud''s bill holds of other services.'}
            other_usd: {$ref: '#/components/schemas/Decimal'}
            pauses:
              type: array
              description: '`pauses` are days for which the file has no row, or only a stray one. It replaces nothing there.'
              items: {allOf: [{$ref: '#/components/schemas/Period'}, {type: object, required: [provider], properties: {provider: {type: string}}}]}
            unknown_meters:
              type: array
              description: '`unknown_meters` are the costliest meters whose model was not known at the import. They are in the total.'
              items: {type: object, required: [meter, usd], properties: {meter: {type: string}, usd: {$ref: '#/components/schemas/Decimal'}}}
            notes: {type: array, items: {type: string}, description: '`notes` say what the reader left out or could not know.'}
    BillInferred:
      type: object
      required: [likely_cut_low_usd, likely_cut_high_usd, unexplained_low_usd, unexplained_high_usd]
      properties:
        likely_cut_low_usd: {$ref: '#/components/schemas/Decimal'}
        likely_cut_high_usd: {$ref: '#/components/schemas/Decimal'}
        unexplained_low_usd: {$ref: '#/components/schemas/Decimal'}
        unexplained_high_usd: {$ref: '#/components/schemas/Decimal'}
    BillMapping:
      type: object
      required: [meter]
      properties:
        meter: {type: string}
        model: {type: string}
        kind: {type: string, description: 'Known values: input, output, cache_read, cache_write, cache_write_1h, tokens, other. It is absent for an unknown meter, and to withdraw a mapping.'}
    BillMeter:
      allOf:
        - $ref: '#/components/schemas/BillMapping'
        - type: object
          required: [mapped, cost_usd]
          properties:
            mapped: {type: boolean, description: '`mapped` marks a meter that a user mapped.'}
            provider: {type: string}
            cost_usd: {description: The most that one import charges on the meter., allOf: [{$ref: '#/components/schemas/Decimal'}]}
    BillMeasure: {type: string, description: 'Known values: tokens, embedding_tokens, dollars.'}
    BillModelSpend:
      type: object
      required: [provider, model, calls, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd]
      properties:
        provider: {type: string}
        model: {type: string}
        calls: {type: integer}
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cache_read_tokens: {type: integer}
        cache_write_tokens: {type: integer}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
    BillPart:
      type: object
      required: [cause, usd, before, after]
      properties:
        cause: {$ref: '#/components/schemas/BillCause'}
        usd: {$ref: '#/components/schemas/Decimal'}
        before:
          type: number
          description: '`before` and `after` measure the cause in `service`, or else over all: runs, calls a run, the share of calls that went to `model`, tokens a call, the share of input that missed the cache, or the share of the cost.'
        after: {type: number}
        service: {type: string, description: '`service` and `model` are where the cause did most.'}
        model: {type: string}
    BillPreview:
      allOf:
        - $ref: '#/components/schemas/BillImport'
        - type: object
          required: [replaces, other_accounts, before_usd, after_usd]
          properties:
            replaces: {type: array, items: {$ref: '#/components/schemas/BillReplaced'}}
            other_accounts:
              type: array
              description: '`other_accounts` hold the same provider''s days under another account, and count beside the file.'
              items: {allOf: [{$ref: '#/components/schemas/BillReplaced'}, {type: object, required: [account], properties: {account: {type: string}}}]}
            before_usd: {nullable: true, description: 'What the file''s providers billed in its period without it, and `after_usd` with it. Null for a list of calls.', allOf: [{$ref: '#/components/schemas/Decimal'}]}
            after_usd: {nullable: true, allOf: [{$ref: '#/components/schemas/Decimal'}]}
    BillProviderCost: {type: object, required: [provider, usd], properties: {provider: {type: string}, usd: {$ref: '#/components/schemas/Decimal'}}}
    BillReplaced:
      allOf:
        - $ref: '#/components/schemas/Period'
        - {type: object, required: [id, name], properties: {id: {type: string}, name: {type: string}}}
    BillRow:
      allOf:
        - $ref: '#/components/schemas/BillTally'
        - type: object
          required: [day, state, provider, billed, gap]
          properties:
            day: {type: string, format: date-time}
            state: {$ref: '#/components/schemas/BillState'}
            provider: {type: string}
            model: {type: string}
            item: {type: string}
            billed: {$ref: '#/components/schemas/BillTotals'}
            at_list_price: {type: boolean, description: '`at_list_price` marks a billed cost that was worked out from billed tokens.'}
            in_totals: {type: boolean, description: '`in_totals` marks the rows that `totals` adds up.'}
            unknown_meter: {type: boolean, description: '`unknown_meter` marks an `item` that is a meter whose model is not known.'}
            uncosted_calls: {type: integer, description: '`uncosted_calls` counts the listed calls whose cost the bill leaves empty.'}
            joined_calls: {type: integer, description: '`joined_calls` counts the listed calls that a run holds.'}
            gap: {nullable: true, allOf: [{$ref: '#/components/schemas/BillGap'}]}
    BillSeen:
      type: object
      required: [requests, input_tokens, output_tokens, cost_usd]
      properties:
        requests: {type: integer}
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
    BillSeries:
      allOf:
        - $ref: '#/components/schemas/Period'
        - {type: object, required: [provider, measure], properties: {provider: {type: string}, measure: {$ref: '#/components/schemas/BillMeasure'}}}
    BillState: {type: string, description: 'Known values: closed, open, first_day, before_telemetry.'}
    BillSum:
      allOf:
        - $ref: '#/components/schemas/BillTally'
        - type: object
          required: [days, provisional, billed_usd, at_list_price, gap, billed_not_logged_usd, logged_not_billed_usd, left_out_billed_usd]
          properties:
            days: {type: integer}
            provisional: {type: boolean}
            billed_usd: {$ref: '#/components/schemas/Decimal'}
            at_list_price: {type: boolean}
            gap: {$ref: '#/components/schemas/BillGap'}
            billed_not_logged_usd: {$ref: '#/components/schemas/Decimal'}
            logged_not_billed_usd: {$ref: '#/components/schemas/Decimal'}
            left_out_billed_usd: {$ref: '#/components/schemas/Decimal'}
            unknown_meters_usd: {$ref: '#/components/schemas/Decimal'}
            uncosted_calls: {type: integer}
            split_accounts: {type: boolean, description: '`split_accounts` is set if a day has only usage under one account and only cost under another, and so may count twice.'}
    BillTally:
      type: object
      required: [logged, tapped, cut_attempts, answered_without_usage, unpriced_attempts]
      properties:
        logged: {$ref: '#/components/schemas/BillSeen'}
        tapped: {$ref: '#/components/schemas/BillSeen'}
        cut_attempts: {type: integer}
        answered_without_usage: {type: integer, description: '`answered_without_usage` counts attempts that were answered and report no usage.'}
        unpriced_attempts: {type: integer, description: '`unpriced_attempts` counts those of `logged` and `tapped` whose cost is unknown.'}
    BillTotals:
      type: object
      required: [requests, input_tokens, output_tokens, cost_usd]
      properties:
        requests: {type: integer, nullable: true}
        input_tokens: {type: integer, nullable: true}
        output_tokens: {type: integer, nullable: true}
        cost_usd: {nullable: true, allOf: [{$ref: '#/components/schemas/Decimal'}]}
    BilledCall:
      type: object
      required: [id, at, provider, model, billed_usd, logged_usd]
      properties:
        id: {type: string}
        at: {type: string, format: date-time}
        provider: {type: string}
        model: {type: string}
        key: {type: string}
        billed_usd: {nullable: true, allOf: [{$ref: '#/components/schemas/Decimal'}]}
        run_id: {type: string, description: '`run_id` is empty when no run holds the call.'}
        logged_usd: {nullable: true, allOf: [{$ref: '#/components/schemas/Decimal'}]}
    Billing: {type: string, description: 'Known values: pending, logged, unlogged, unmatched, abandoned, stream_cut.'}
    Bills:
      allOf:
        - $ref: '#/components/schemas/Period'
        - type: object
          required: [totals, days, rows, runs, calls]
          properties:
            totals: {$ref: '#/components/schemas/BillSum'}
            days: {type: array, items: {$ref: '#/components/schemas/BillDaySum'}, description: '`days` are in order. They hold days without a bill too, and leave out those without either side.'}
            rows: {type: array, items: {$ref: '#/components/schemas/BillRow'}, description: '`rows` are the latest day first, and within a day the largest gap first.'}
            telemetry_began: {type: string, format: date-time}
            providers: {type: array, items: {type: string}, description: '`providers` are those whose bills are in the totals.'}
            unbilled: {type: array, items: {$ref: '#/components/schemas/BillProviderCost'}, description: '`unbilled` is what the days of the totals cost at providers with no bill for them.'}
            runs: {type: array, items: {$ref: '#/components/schemas/GapRun'}, description: '`runs` are those that hold most of the gap.'}
            calls: {type: array, items: {$ref: '#/components/schemas/BilledCall'}, description: '`calls` are the listed calls that differ most from their attempts.'}
    BlindSpot:
      type: object
      required: [layer, message, remedy]
      properties:
        layer: {$ref: '#/components/schemas/LayerName'}
        message: {type: string}
        remedy: {type: string}
    Breaker:
      type: object
      required: [service, name, open, trips, reopenings, rejected, time_open_ns, outages, answered_anyway, answered_anyway_runs]
      properties:
        service: {type: string}
        instance: {type: string}
        name: {type: string}
        target: {type: string}
        open: {type: boolean, description: 'Its state at the end of the range. The counts and the time are those within the range.'}
        trips: {type: integer}
        reopenings: {type: integer}
        rejected: {type: integer}
        time_open_ns: {type: integer}
        outages: {type: array, items: {$ref: '#/components/schemas/Outage'}}
        answered_anyway: {type: integer, description: '`answered_anyway` counts the runs that had a call rejected, never reached its target afterwards, and still ended as a success.'}
        answered_anyway_runs: {type: array, items: {type: string}, description: '`answered_anyway_runs` holds the newest five. The run filter `answered_without` lists them all.'}
    BreakerChange: {type: string, description: 'Known values: open, half_open, closed, rejected.'}
    BreakerEvent:
      type: object
      required: [service, name, change, at, span_id]
      properties:
        service: {type: string}
        instance: {type: string}
        name: {type: string, description: '`name` is the breaker''s own name, else its target''s.'}
        target: {$ref: '#/components/schemas/Target'}
        change: {$ref: '#/components/schemas/BreakerChange'}
        from: {$ref: '#/components/schemas/BreakerChange'}
        at: {type: string, format: date-time}
        library: {type: string}
        span_id: {type: string}
    Breakers:
      type: object
      required: [breakers, unguarded, cut]
      properties:
        breakers: {type: array, items: {$ref: '#/components/schemas/Breaker'}}
        unguarded: {type: array, items: {$ref: '#/components/schemas/UnguardedTarget'}}
        cut: {type: boolean, description: '`cut` is set when the range holds more events than are read. The oldest are left out.'}
    Block:
      type: object
      description: The model requests of a run that one budget or stop refused or, if observed, would have refused.
      required: [why, target, first, last, requests, cost_usd, span_ids]
      properties:
        by: {type: string, description: '`by` is the id of the budget or stop, where the evidence names it.'}
        observed: {type: boolean}
        why: {type: string}
        target: {$ref: '#/components/schemas/Target'}
        first: {type: string, format: date-time}
        last: {type: string, format: date-time}
        requests: {type: integer}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        span_ids: {type: array, items: {type: string}}
    BlockPreview:
      type: object
      required: [requests, saved_usd, runs, runs_that_ended_well, model_runs, traced_runs, untraced_runs, unpriced_models, usage_missing_attempts]
      properties:
        requests: {type: integer, description: '`requests` would have been refused, in `runs` runs.'}
        saved_usd: {$ref: '#/components/schemas/Decimal'}
        runs: {type: integer}
        runs_that_ended_well: {type: integer}
        since: {type: string, format: date-time, description: '`since` is set where there was too much to replay, and the figures begin only then.'}
        model_runs: {type: integer, description: '`model_runs` made a model request. Of those, `traced_runs` and `untraced_runs` had that passage.'}
        traced_runs: {type: integer}
        untraced_runs: {type: integer}
        unpriced_models: {type: array, items: {type: string}}
        usage_missing_attempts: {type: integer}
    BudgetBin:
      type: object
      required: [up_to, within, over]
      properties:
        up_to: {$ref: '#/components/schemas/Decimal'}
        within: {type: integer}
        over: {type: integer}
    BudgetDraft:
      type: object
      required: [name, metric, limit]
      properties:
        name: {type: string}
        <<: *scope
        target: {type: string}
        metric: {type: string, enum: [retries, retry_cost, multiplication, waste, cost]}
        limit: {oneOf: [{type: number}, {type: string}]}
        per: {type: string, description: 'run, task or a duration such as 1h.'}
        action: {$ref: '#/components/schemas/Action'}
        notify: {type: array, items: {$ref: '#/components/schemas/ChannelDraft'}}
    BudgetPreview:
      type: object
      required: [total, fired, median, p95, p99, max, bins]
      properties:
        total: {type: integer, description: '`total` counts the runs, the tasks, or the windows with any traffic.'}
        fired: {type: integer, description: '`fired` counts the alerts. A window that stays over the limit alerts once.'}
        median: {$ref: '#/components/schemas/Decimal'}
        p95: {$ref: '#/components/schemas/Decimal'}
        p99: {$ref: '#/components/schemas/Decimal'}
        max: {$ref: '#/components/schemas/Decimal'}
        bins: {type: array, items: {$ref: '#/components/schemas/BudgetBin'}}
        blocking: {$ref: '#/components/schemas/BlockPreview'}
    Call:
      type: object
      required: [target, start, end, attempts, cost_usd, retry_cost_usd, time_lost_ns]
      properties:
        target: {$ref: '#/components/schemas/Target'}
        effect: {$ref: '#/components/schemas/Effect'}
        arguments: {type: string}
        arguments_hash: {type: string}
        code:
          $ref: '#/components/schemas/Code'
          description: '`code` is the innermost frame of the user''s own code at the first attempt.'
        by_order: {type: boolean, description: '`by_order` marks tries that were joined by target and order, as no arguments were recorded.'}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        failure: {$ref: '#/components/schemas/Class'}
        within: {type: integer}
        layers: {type: array, items: {$ref: '#/components/schemas/Layer'}, description: '`layers` holds only layers that retried, outermost first.'}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        asked_again: {type: boolean, description: '`asked_again` marks a model turn spent only on asking again for a failed or malformed tool call. All of its cost is retry cost.'}
        correction: {type: boolean, description: '`correction` marks a tool call that follows invalid input to the same tool, with other arguments.'}
        writes: {type: boolean, description: '`writes` marks a tool that is declared a write, or undeclared and seen to send one.'}
        compensates: {type: string, description: '`compensates` is the tool whose write this call undoes.'}
        reads_back: {type: string, description: '`reads_back` is the tool whose write this call says that it looks up.'}
        deduplicates: {type: boolean, description: '`deduplicates` marks a target that is declared to deduplicate by idempotency key.'}
        optional: {type: boolean, description: '`optional` marks a tool that the run can do without.'}
        blind: {type: boolean, description: '`blind` marks a call that may have made attempts that no evidence shows.'}
        suspected_retries: {type: integer, description: '`suspected_retries` is inferred from a blind call''s duration and is in no count.'}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        retry_cost_usd: {$ref: '#/components/schemas/Decimal'}
        time_lost_ns: {type: integer, description: '`time_lost_ns` runs from the first attempt''s start to the last one''s.'}
        prompt_hash: {type: string, description: '`prompt_hash` is the fingerprint of a model call''s first prompt.'}
        writes_by_name: {type: boolean, description: '`writes_by_name` marks an undeclared tool with no request in sight, whose name says that it writes.'}
        reference: {type: string, description: '`reference` is the write''s declared business reference.'}
        job: {type: integer, description: '`job` is the index in the run''s jobs, from 0.'}
        pass: {type: integer, description: '`pass` is the position in the run''s passes, from 1.'}
        redone: {type: boolean, description: '`redone` marks a call whose work was thrown away and done again. All of its cost is retry cost.'}
        loop: {type: integer, description: '`loop` is the position in the run''s loops, from 1, on a loop''s repeats and the model turns that asked for them.'}
        repeated: {type: boolean, description: '`repeated` marks a model call whose prompt was sent again with no refusal in sight. It is inferred.'}
        loop_cost_usd: {$ref: '#/components/schemas/Decimal'}
    Case:
      type: object
      required: [id, kind, tool, call, at, cause, step, at_least, at_most, span_ids, run_id, run_name, service, run_outcome, state, by_person, automatic_state, opened, version]
      properties:
        id: {type: string, description: '`id` is the same in every audit of the run.'}
        kind: {$ref: '#/components/schemas/CaseKind'}
        tool: {type: string}
        call: {type: integer}
        at: {type: string, format: date-time}
        arguments: {type: string}
        arguments_hash: {type: string}
        undeclared: {type: boolean, description: '`undeclared` marks a tool that counts as a write only for the HTTP method it sent.'}
        cause: {type: string}
        step: {$ref: '#/components/schemas/Step'}
        at_least: {type: integer, description: '`at_least` and `at_most` bound how often the write may have happened.'}
        at_most: {type: integer}
        deduplicated: {type: boolean, description: '`deduplicated` marks a write that succeeded under the same key at a target declared to deduplicate. It happened exactly once, so the case closes by itself.'}
        reference: {type: string, description: '`reference` is the business reference to look up in the target.'}
        read_back_tool: {type: string, description: '`read_back_tool` is the tool that looked the write up, else the one declared for that.'}
        repeated_in: {type: array, items: {type: string}, description: '`repeated_in` lists the task''s other runs that sent the write again.'}
        first_in: {type: string, description: '`first_in` is the other run that had made a duplicated write before.'}
        by_name: {type: boolean, description: '`by_name` marks a tool that counts as a write only for its name. The case is inferred, and in no count.'}
        span_ids: {type: array, items: {type: string}}
        run_id: {type: string}
        run_name: {type: string}
        service: {type: string}
        task: {type: string}
        user: {type: string}
        tags: {type: object, properties: *tags}
        run_outcome: {$ref: '#/components/schemas/Outcome'}
        drill: {type: string}
        agent_handoff: {type: string, description: '`agent_handoff` is what the agent itself told a person when it stopped.'}
        compensates: {type: string, description: '`compensates` is the tool whose write this one was to undo.'}
        done: {type: array, items: {type: string}, description: '`done`, `failed` and `also_unknown` describe the run''s other calls, one a line.'}
        failed: {type: array, items: {type: string}}
        also_unknown: {type: array, items: {type: string}}
        state: {$ref: '#/components/schemas/CaseState'}
        by_person: {type: boolean, description: '`by_person` is false where `state` is `automatic_state`, the state that evidence and tool table alone give.'}
        automatic_state: {$ref: '#/components/schemas/CaseState'}
        grown: {type: boolean, description: '`grown` marks a decided case that later evidence shows may have happened more often.'}
        opened: {type: string, format: date-time, description: '`opened` is when an audit first found the case. It never changes.'}
        version: {type: string}
        decision: {$ref: '#/components/schemas/Decision'}
    CaseKind: {type: string, description: 'Known values: unknown_write, failed_compensation, duplicate_write.'}
    CaseState:
      type: string
      description: 'Known values: open, happened, not_happened, duplicated, compensated, not_a_write, withdrawn.'
    CaseWithHistory:
      allOf:
        - $ref: '#/components/schemas/Case'
        - type: object
          required: [history, handoff]
          properties:
            history: {type: array, items: {$ref: '#/components/schemas/Decision'}}
            handoff: {type: string}
    Channel:
      type: object
      required: [id, type, label]
      properties:
        id: {type: string}
        type: {$ref: '#/components/schemas/ChannelType'}
        name: {type: string}
        label: {type: string, description: '`label` is the receiver''s host, or an e-mail''s recipients.'}
        secret: {type: string, description: '`secret` is a signing secret that was just made. It is set only in the answer to that save.'}
    ChannelDraft:
      type: object
      properties:
        id: {type: string}
        type: {type: string, enum: [webhook, slack, alertmanager, email]}
        name: {type: string, description: What the pages call it. With an id it renames the channel.}
        url: {type: string, description: Never shown again.}
        secret: {type: string, description: Never shown again.}
        from: {type: string}
        to: {type: string}
      description: A type and a url, or the id of a saved channel alone.
    ChannelType: {type: string, description: 'Known values: webhook, slack, alertmanager, email.'}
    Class:
      type: string
      description: 'Known values: transient, rate_limited, permanent, invalid_input, model_error, rejected, incomplete, denied, unknown_write, outage, unclassified.'
    ComparedPeriod:
      allOf:
        - $ref: '#/components/schemas/Period'
        - type: object
          required: [runs, cost_usd, retry_cost_usd, unpriced_attempts, models, bill]
          properties:
            runs: {type: integer}
            cost_usd: {$ref: '#/components/schemas/Decimal'}
            retry_cost_usd: {$ref: '#/components/schemas/Decimal'}
            unpriced_attempts: {type: integer}
            loop_cost_usd: {$ref: '#/components/schemas/Decimal'}
            models: {type: array, items: {$ref: '#/components/schemas/BillModelSpend'}}
            billed_providers: {type: array, items: {type: string}, description: '`billed_providers` are those that `bill` covers, and `unbilled` is what the runs cost at the others.'}
            unbilled: {type: array, items: {$ref: '#/components/schemas/BillProviderCost'}}
            bill: {nullable: true, allOf: [{$ref: '#/components/schemas/BillSum'}]}
    Comparison:
      type: object
      required: [before, after, change_usd, parts, movers, runs]
      properties:
        before: {$ref: '#/components/schemas/ComparedPeriod'}
        after: {$ref: '#/components/schemas/ComparedPeriod'}
        change_usd: {$ref: '#/components/schemas/Decimal'}
        telemetry_began: {type: string, format: date-time, description: '`telemetry_began` is the start of the first stored run. A period before it is incomplete.'}
        parts: {type: array, items: {$ref: '#/components/schemas/BillPart'}, description: '`parts` add up to `change_usd`.'}
        movers: {type: array, items: {$ref: '#/components/schemas/Mover'}, description: '`movers` are the services'' models whose cost changed most.'}
        runs: {type: array, items: {$ref: '#/components/schemas/CostlyRun'}, description: '`runs` are of the later period, and of the services and models in which the main part moved.'}
    CostlyRun:
      type: object
      required: [id, service, start, cost_usd, retry_cost_usd]
      properties:
        id: {type: string}
        service: {type: string}
        start: {type: string, format: date-time}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        retry_cost_usd: {$ref: '#/components/schemas/Decimal'}
        loop_cost_usd: {$ref: '#/components/schemas/Decimal'}
        finding: {$ref: '#/components/schemas/Finding'}
    Cursor: {type: string, nullable: true, description: Null on the last page.}
    Decimal: {type: string, pattern: '^-?\d+(\.\d+)?$', description: An exact decimal. Money is in US dollars.}
    Decision:
      type: object
      required: [state, note, at]
      properties:
        state: {$ref: '#/components/schemas/CaseState'}
        note: {type: string}
        by: {type: string, description: '`by` is empty where the server knows no names.'}
        at: {type: string, format: date-time}
    Declaration:
      type: object
      properties:
        effect: {$ref: '#/components/schemas/Effect'}
        timeout: {$ref: '#/components/schemas/TimeoutMeaning'}
        deduplicates: {type: boolean, description: '`deduplicates` says that the target documents deduplication by idempotency key.'}
        read_back: {type: string, description: '`read_back` is the tool that shows whether this one''s write happened.'}
        compensation: {type: string, description: '`compensation` is the tool that undoes this one''s write.'}
        reference: {type: string, description: '`reference` is the argument that holds the business reference; a dot steps into an object.'}
        optional: {type: boolean}
        rejections: {type: array, items: {type: string}, description: '`rejections` are texts, in any letter case, that mark an error as a business rejection.'}
    Delivery:
      type: object
      required: [id, trigger_id, channel, created, notice, state, tries]
      properties:
        id: {type: string, description: '`id` is the webhook-id, the same in every try.'}
        trigger_id: {type: string}
        channel: {$ref: '#/components/schemas/Channel'}
        created: {type: string, format: date-time}
        notice: {$ref: '#/components/schemas/Notice'}
        state: {$ref: '#/components/schemas/DeliveryState'}
        tries: {type: array, items: {$ref: '#/components/schemas/DeliveryTry'}}
        due: {type: string, format: date-time, description: '`due` is the time of a pending message''s next try.'}
        held: {type: boolean, description: It waits for a silence to end.}
        resent: {type: string, format: date-time, description: When it was last sent again by hand.}
    DeliveryState: {type: string, description: 'Known values: pending, delivered, failed.'}
    DeliveryTry:
      type: object
      required: [at, result]
      properties:
        at: {type: string, format: date-time}
        result: {type: string}
    Digest:
      type: object
      required: [week, week_before, changes, fixes_confirmed, regressions, open_cases, grown_cases]
      properties:
        week: {$ref: '#/components/schemas/DigestWeek'}
        week_before: {$ref: '#/components/schemas/DigestWeek'}
        changes:
          type: array
          items:
            type: object
            required: [rule, service, target, grade, runs, wasted_usd]
            properties:
              rule: {type: string}
              service: {type: string}
              target: {type: string}
              grade: {$ref: '#/components/schemas/Grade'}
              runs: {type: integer}
              wasted_usd: {$ref: '#/components/schemas/Decimal'}
        fixes_confirmed: {type: array, items: {$ref: '#/components/schemas/DigestFix'}}
        regressions: {type: array, items: {$ref: '#/components/schemas/DigestFix'}}
        open_cases: {type: integer}
        grown_cases: {type: integer, description: Decided cases with new evidence.}
    DigestFix:
      type: object
      required: [rule, scope, runs]
      properties:
        rule: {type: string}
        target: {type: string}
        scope: {type: object, properties: {<<: *scope}}
        runs: {type: integer, description: 'The week''s runs with the fix or, of a regression, with the finding.'}
        inferred_saved_usd: {$ref: '#/components/schemas/Decimal'}
    DigestSection:
      type: object
      required: [title, lines, url]
      properties:
        title: {type: string}
        lines: {type: array, items: {type: string}}
        url: {type: string}
    DigestWeek:
      type: object
      required: [from, to, totals]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        totals: {$ref: '#/components/schemas/Totals'}
        blind: {type: boolean, description: Some runs may hide retries.}
        partial: {type: boolean, description: Some runs were sampled or cut.}
    Effect: {type: string, description: 'Known values: read, write, undeclared.'}
    Estimate:
      type: object
      required: [low_usd, high_usd, input_tokens, output_tokens, basis]
      properties:
        low_usd: {$ref: '#/components/schemas/Decimal'}
        high_usd: {$ref: '#/components/schemas/Decimal'}
        input_tokens: {type: integer}
        output_tokens: {type: integer, description: '`output_tokens` is the upper end; the lower is zero.'}
        basis: {type: string, description: '`basis` says where the figures come from and what the provider says it bills.'}
    Erasure:
      type: object
      required: [user, runs, evidence_records, cases, erased, off_disk, note]
      properties:
        user: {type: string}
        runs: {type: integer}
        evidence_records: {type: integer}
        cases: {type: integer}
        erased: {type: boolean}
        off_disk: {type: boolean, description: 'ClickHouse has deleted the files that held the data.'}
        note: {type: string}
    FindingChange:
      type: object
      required: [rule, target, a_runs, b_runs, a_rate, b_rate, sure]
      properties:
        rule: {type: string}
        target: {type: string}
        a_runs: {type: integer}
        b_runs: {type: integer}
        a_rate: {$ref: '#/components/schemas/Rate'}
        b_rate: {$ref: '#/components/schemas/Rate'}
        muted: {type: boolean}
        sure: {type: boolean, description: 'False where the side that lacks the finding has too few runs to have shown it.'}
    Fix:
      type: object
      required: [id, rule, target, scope, at, known_in, rate_before, state, later_runs, runs_needed]
      properties:
        id: {type: string}
        rule: {type: string}
        target: {type: string}
        scope: {type: object, properties: *scope}
        at: {type: string, format: date-time}
        known_in: {type: array, items: {type: string}, description: 'The versions that had shown the finding.'}
        rate_before: {type: number}
        state: {type: string, description: 'Known values: waiting, confirmed, regressed.'}
        later_runs: {type: integer}
        runs_needed: {type: integer}
        note: {type: string}
        by: {type: string}
        regression: {type: object, required: [run_id, at], properties: {version: {type: string}, run_id: {type: string}, at: {type: string, format: date-time}}}
    Group:
      allOf:
        - $ref: '#/components/schemas/Totals'
        - $ref: '#/components/schemas/Gaps'
        - type: object
          required: [key, runs_using, succeeded_runs]
          properties:
            key: {type: string, description: 'Empty for what has no value.'}
            runs_using: {type: integer, description: 'By model or tool, the runs that used it. `runs` counts those that used it first.'}
            succeeded_runs: {type: integer}
            rest: {type: boolean, description: 'Marks the group of all values past the limit.'}
    Rate:
      type: object
      required: [value, low, high]
      properties:
        value: {type: number}
        low: {type: number, description: '`low` and `high` are a 95% interval.'}
        high: {type: number}
    RateInDollars:
      type: object
      required: [value, low, high]
      properties:
        value: {$ref: '#/components/schemas/Decimal'}
        low: {$ref: '#/components/schemas/Decimal'}
        high: {$ref: '#/components/schemas/Decimal'}
    Release:
      type: object
      required: [service, version, first_seen, last_seen, runs, retries, cost_usd, waste_usd, unpriced_runs]
      properties:
        service: {type: string}
        version: {type: string}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
        runs: {type: integer}
        retries: {type: integer}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        waste_usd: {$ref: '#/components/schemas/Decimal'}
        unpriced_runs: {type: integer, description: 'Runs whose cost may be too low.'}
        uncosted_waste_runs: {type: integer, description: 'Runs whose waste may be too low.'}
        previous: {type: string}
    ReleaseComparison:
      type: object
      required: [a, b, too_few_runs, verdicts, monthly_saving, findings]
      properties:
        a: {$ref: '#/components/schemas/ReleaseSide'}
        b: {$ref: '#/components/schemas/ReleaseSide'}
        too_few_runs: {type: boolean}
        verdicts: {$ref: '#/components/schemas/Verdicts'}
        monthly_saving: {type: object, nullable: true, required: [runs_per_month, waste_usd, cost_usd], properties: {runs_per_month: {type: integer}, waste_usd: {$ref: '#/components/schemas/RateInDollars'}, cost_usd: {$ref: '#/components/schemas/RateInDollars'}}}
        findings: {$ref: '#/components/schemas/FindingChanges'}
    FindingChanges:
      type: object
      required: [new, gone, persisting, undecided]
      properties:
        new: {type: array, items: {$ref: '#/components/schemas/FindingChange'}}
        gone: {type: array, items: {$ref: '#/components/schemas/FindingChange'}}
        persisting: {type: array, items: {$ref: '#/components/schemas/FindingChange'}}
        undecided: {type: array, items: {$ref: '#/components/schemas/FindingChange'}}
    ReleaseSide:
      type: object
      required: [runs, unpriced_runs, cost_per_run_usd, waste_per_run_usd, retries_per_run, failed_run_rate, first_attempt_failure_rate]
      properties:
        runs: {type: integer}
        unpriced_runs: {type: integer}
        uncosted_waste_runs: {type: integer}
        cost_per_run_usd: {$ref: '#/components/schemas/RateInDollars'}
        waste_per_run_usd: {$ref: '#/components/schemas/RateInDollars'}
        retries_per_run: {$ref: '#/components/schemas/Rate'}
        failed_run_rate: {$ref: '#/components/schemas/Rate'}
        first_attempt_failure_rate: {$ref: '#/components/schemas/Rate'}
        version: {type: string}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
    Verdict: {type: string, description: 'Known values: lower, higher, no_clear_change, too_few_runs.'}
    Verdicts:
      type: object
      required: [cost_per_run, waste_per_run, retries_per_run, failed_run_rate, first_attempt_failure_rate]
      properties:
        cost_per_run: {$ref: '#/components/schemas/Verdict'}
        waste_per_run: {$ref: '#/components/schemas/Verdict'}
        retries_per_run: {$ref: '#/components/schemas/Verdict'}
        failed_run_rate: {$ref: '#/components/schemas/Verdict'}
        first_attempt_failure_rate: {$ref: '#/components/schemas/Verdict'}
    Enforced:
      type: object
      description: What a budget refused or, if observed, would have refused.
      required: [observed, requests, runs, runs_that_ended_well, cost_usd, latest_runs]
      properties:
        observed: {type: boolean}
        requests: {type: integer}
        runs: {type: integer}
        runs_that_ended_well: {type: integer}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        latest_runs: {type: array, items: {type: string}}
    Event:
      type: string
      description: 'Known values: budget_exceeded, unknown_write, case_open, breaker_trip, bill_gap, service_silent, regression, digest, test.'
    Figures:
      type: object
      required: [model_calls, model_attempts, tool_calls, tool_attempts, retries, input_tokens, output_tokens, cost_usd, retry_cost_usd, unpriced_attempts, usage_missing_attempts, unknown_writes, breaker_trips, unlogged_calls, inferred]
      properties:
        model_calls: {type: integer}
        model_attempts: {type: integer}
        tool_calls: {type: integer}
        tool_attempts: {type: integer}
        retries: {type: integer}
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        retry_cost_usd: {$ref: '#/components/schemas/Decimal'}
        unpriced_attempts: {type: integer}
        usage_missing_attempts: {type: integer}
        cost_at_most_attempts: {type: integer, description: 'Attempts whose cost may be too high, as their cache counts cannot be seen. Absent when 0.'}
        cost_at_least_attempts: {type: integer, description: 'Attempts whose cost may be too low, as their usage is partial or a rate is not listed. Absent when 0.'}
        uncosted_retry_attempts: {type: integer, description: 'Attempts that belong to retry cost and whose cost is not wholly known, so that `retry_cost_usd` is a lower bound. Absent when 0.'}
        uncosted_loop_attempts: {type: integer, description: 'The same for `loop_cost_usd`. Absent when 0.'}
        unknown_writes: {type: integer}
        breaker_trips: {type: integer}
        unlogged_calls: {type: integer}
        inferred: {$ref: '#/components/schemas/InferredFigures'}
        loop_cost_usd: {$ref: '#/components/schemas/Decimal'}
    Finding:
      type: object
      required: [rule, severity, grade, message, fix, span_ids, wasted_usd, wasted_time_ns, wasted_attempts]
      properties:
        rule: {type: string}
        severity: {$ref: '#/components/schemas/Severity'}
        grade: {$ref: '#/components/schemas/Grade'}
        target: {$ref: '#/components/schemas/Target'}
        call: {type: integer}
        message: {type: string}
        fix: {type: string}
        span_ids: {type: array, items: {type: string}}
        other_runs: {type: array, items: {type: string}, description: '`other_runs` are the runs that the finding also rests on.'}
        wasted_usd: {$ref: '#/components/schemas/Decimal'}
        wasted_time_ns: {type: integer}
        wasted_attempts: {type: integer}
        muted: {type: boolean, description: 'A mute covers it, so the pages do not count it.'}
        mute_reason: {type: string}
    FindingGroup:
      type: object
      required: [rule, service, target, severity, observed, inferred, last]
      properties:
        rule: {type: string}
        service: {type: string}
        target: {type: string, description: '`target` is the name of a model or tool, and empty for a finding about the whole run.'}
        severity: {$ref: '#/components/schemas/Severity'}
        observed: {$ref: '#/components/schemas/Waste'}
        inferred: {$ref: '#/components/schemas/Waste'}
        last: {type: string, format: date-time, description: '`last` is the start of the newest run.'}
        mute: {$ref: '#/components/schemas/Mute'}
    GapRun:
      allOf:
        - $ref: '#/components/schemas/CostlyRun'
        - $ref: '#/components/schemas/BillTally'
        - type: object
          required: [inferred]
          properties:
            inferred: {type: object, required: [likely_cut_low_usd, likely_cut_high_usd], properties: {likely_cut_low_usd: {$ref: '#/components/schemas/Decimal'}, likely_cut_high_usd: {$ref: '#/components/schemas/Decimal'}}}
    Gaps:
      type: object
      required: [blind_runs, sampled_runs, cut_runs, set_aside_runs]
      properties:
        blind_runs: {type: integer}
        sampled_runs: {type: integer}
        cut_runs: {type: integer}
        set_aside_runs: {type: integer, description: '`set_aside_runs` could not be audited, and are in no total.'}
    Grade: {type: string, description: 'Known values: observed, inferred.'}
    InferredFigures:
      type: object
      required: [unlogged_calls, unlogged_cost_low_usd, unlogged_cost_high_usd, suspected_retries]
      properties:
        unlogged_calls: {type: integer, description: '`unlogged_calls` counts cut and abandoned model attempts that no tap record settles.'}
        unlogged_cost_low_usd: {$ref: '#/components/schemas/Decimal'}
        unlogged_cost_high_usd: {$ref: '#/components/schemas/Decimal'}
        suspected_retries: {type: integer}
        repeated_cost_usd: {$ref: '#/components/schemas/Decimal'}
    Job:
      type: object
      description: What tells whether another run is a pass at the same work.
      properties:
        opening: {type: string, description: '`opening` is the fingerprint of how the run''s first conversation begins.'}
        resumed: {type: boolean, description: '`resumed` marks a run whose first prompt carries on a conversation from its tool results.'}
        error: {type: string, description: '`error` is why the run''s last pass failed, if it did.'}
        queue: {$ref: '#/components/schemas/Library'}
        message: {type: string, description: '`message` is the queue''s id for the job.'}
        link: {type: string, description: '`link` is the other trace that the job''s span links to.'}
        delivery: {type: integer, description: '`delivery` is the queue''s own count, from 1.'}
    Code:
      type: object
      description: A place in the user's own source.
      required: [file, line, function]
      properties:
        file: {type: string, description: '`file` is relative to the project.'}
        line: {type: integer}
        function: {type: string}
    Layer:
      type: object
      required: [name, tries_in, tries_out, factor]
      properties:
        name: {$ref: '#/components/schemas/LayerName'}
        library: {$ref: '#/components/schemas/Library'}
        code:
          $ref: '#/components/schemas/Code'
          description: '`code` is the innermost frame of the user''s own code that made the layer''s tries. Only `retrylens run` and the packages show it.'
        wraps:
          $ref: '#/components/schemas/Code'
          description: '`wraps` is where the user''s function begins that a library ran again.'
        tries_in: {type: integer}
        tries_out: {type: integer}
        factor: {type: number, description: '`factor` is `tries_out` / `tries_in`.'}
    LayerName: {type: string, description: 'Known values: http, sdk, gateway, framework, app, queue, model, unknown.'}
    Library:
      type: string
      description: 'Known values: openai, anthropic, vercel-ai, langchain, langgraph, tenacity, urllib3, botocore, go-retryablehttp, claude-code.'
    Metric: {type: string, description: 'Known values: retries, retry_cost, multiplication, waste, cost.'}
    Loop:
      type: object
      required: [tools, rounds, start, end, cost_usd]
      properties:
        tools: {type: array, items: {type: string}, description: '`tools` are those of one round, in order.'}
        rounds: {type: integer, description: '`rounds` counts the first too.'}
        poll: {type: boolean, description: '`poll` marks a loop that waits for something to finish.'}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
    Mover:
      type: object
      required: [service, model, before_usd, after_usd]
      properties:
        service: {type: string}
        model: {type: string}
        before_usd: {$ref: '#/components/schemas/Decimal'}
        after_usd: {$ref: '#/components/schemas/Decimal'}
    Mute:
      type: object
      required: [rule, service, target, reason, at]
      properties:
        rule: {type: string}
        <<: *scope
        target: {type: string, description: '`target` is the name of a model or tool, and empty for a finding about the whole run.'}
        reason: {type: string}
        by: {type: string, description: '`by` is empty where the server knows no names.'}
        at: {type: string, format: date-time}
    Mutes: {type: object, required: [mutes], properties: {mutes: {type: array, items: {$ref: '#/components/schemas/Mute'}}}}
    Notice:
      type: object
      required: [status, title, count, alerts, url]
      properties:
        status: {$ref: '#/components/schemas/NoticeStatus'}
        title: {type: string}
        count: {type: integer, description: '`count` is the size of the group, of which `alerts` are the first.'}
        alerts: {type: array, items: {$ref: '#/components/schemas/Alert'}}
        url: {type: string, description: '`url` is the page that lists them all.'}
    NoticeStatus: {type: string, description: 'Known values: firing, resolved.'}
    Outage:
      type: object
      required: [run_id, start, end, closed, trip, announced, reopenings, rejected]
      properties:
        run_id: {type: string, description: '`run_id` is the run in which the trip was seen.'}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time, description: '`end` is the last sign that the breaker was open, when `closed` is not set.'}
        closed: {type: boolean}
        trip: {type: boolean, description: '`trip` is false when the evidence begins with the breaker already open.'}
        announced: {type: boolean, description: '`announced` is false when the times come from rejections and attempts, not from state events.'}
        ongoing: {type: boolean, description: 'The breaker said that it is open, and nothing has said otherwise since.'}
        closing_announced: {type: boolean, description: '`end` comes from the breaker''s own event, not from a success.'}
        half_opened: {type: array, items: {type: string, format: date-time}}
        reopenings: {type: integer}
        rejected: {type: integer}
    Outcome: {type: string, description: 'Known values: unfinished, succeeded, failed, parked, handed_off, compensated.'}
    Pass:
      type: object
      description: One go at a job that had several.
      required: [job, start, end, ended, cost_usd, wasted_usd]
      properties:
        job: {type: string, description: '`job` is the fingerprint of how the job begins, which its passes share.'}
        code:
          $ref: '#/components/schemas/Code'
          description: '`code` is where the user''s own code began the pass.'
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        ended: {type: string, description: 'Known values: finished, failed, died, open.'}
        error: {type: string}
        layer: {$ref: '#/components/schemas/LayerName'}
        library: {$ref: '#/components/schemas/Library'}
        redone: {type: boolean, description: '`redone` marks a pass that was started over, or of which a resume repeated a part.'}
        previous_run: {type: string}
        next_run: {type: string}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        wasted_usd: {$ref: '#/components/schemas/Decimal'}
    Period:
      type: object
      required: [from, to]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
    Price:
      type: object
      required: [usd, provider, model, terms]
      properties:
        usd: {$ref: '#/components/schemas/Decimal'}
        provider: {type: string, description: '`provider` and `model` name the catalogue entry or override that applied.'}
        model: {type: string}
        stated: {type: boolean, description: '`stated` marks a charge that the provider''s answer stated.'}
        unlisted: {type: array, items: {type: string}, description: '`unlisted` names what was used and has no listed rate. `usd` has the standard rate in its place, or leaves it out.'}
        terms: {type: array, items: {$ref: '#/components/schemas/PriceTerm'}}
    PriceTerm:
      type: object
      required: [label, tokens, usd_per_million]
      properties:
        label: {type: string, description: '`label` is such as "input", "cache read", "cache write 1h", "audio output" or "web search".'}
        tokens: {type: integer}
        fee: {type: boolean, description: '`fee` marks a term whose `tokens` count uses.'}
        usd_per_million: {$ref: '#/components/schemas/Decimal'}
    Refusal:
      type: object
      description: Why the agent did not take an answer that the provider gave and billed.
      required: [cause]
      properties:
        cause: {type: string, description: 'Known values: unparsed, invalid, truncated, discarded.'}
        library: {$ref: '#/components/schemas/Library'}
        error: {type: string}
    Reply:
      type: object
      properties:
        text: {type: string}
        to_model: {type: boolean, description: '`to_model` is set when the evidence shows that the model was given this text.'}
        is_error: {type: boolean, description: '`is_error` is set when the tool reported the text as a failure.'}
        flaw: {type: string, description: '`flaw` says how a result that counted as a success shows itself incomplete.'}
    Run:
      allOf:
        - $ref: '#/components/schemas/Figures'
        - type: object
          required: [id, service, name, start, end, outcome, multiplication, logged_attempts, time_lost_ns, calls, findings, visibility, evidence]
          properties:
            id: {type: string}
            <<: *scope
            trace_url: {type: string, description: The trace in the tool that the config's trace_url names.}
            tags_cut: {type: boolean, description: 'The run had more labels, or longer values, than are kept.'}
            instance: {type: string}
            name: {type: string}
            task: {type: string}
            start: {type: string, format: date-time}
            end: {type: string, format: date-time}
            outcome: {$ref: '#/components/schemas/Outcome'}
            handoff: {type: string, description: '`handoff` is what the agent told a person when it stopped.'}
            drill: {type: string, description: '`drill` names the fault script that the run was exposed to.'}
            multiplication: {type: number, description: '`multiplication` is attempts / calls, and 0 for a run that made no attempt.'}
            logged_attempts: {type: integer, description: '`logged_attempts` counts the attempts that a trace viewer shows as a model or tool span.'}
            time_lost_ns: {type: integer}
            calls: {type: array, items: {$ref: '#/components/schemas/Call'}, description: '`calls` are ordered by start.'}
            skipped: {type: array, items: {$ref: '#/components/schemas/SkippedTry'}}
            blocks: {type: array, items: {$ref: '#/components/schemas/Block'}}
            passage: {type: string, enum: [traced, untraced], description: '`passage` is set if model requests passed a place that can block. Untraced ones passed the tap with no traceparent.'}
            findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
            cases: {type: array, items: {$ref: '#/components/schemas/RunCase'}}
            passes: {type: array, items: {$ref: '#/components/schemas/Pass'}}
            loops: {type: array, items: {$ref: '#/components/schemas/Loop'}}
            jobs: {type: array, items: {$ref: '#/components/schemas/Job'}}
            breaker_events: {type: array, items: {$ref: '#/components/schemas/BreakerEvent'}, description: '`breaker_events` are ordered by time.'}
            visibility: {$ref: '#/components/schemas/Visibility'}
            evidence: {type: integer, description: '`evidence` counts the distinct records, and their revisions, that the audit read.'}
            cut: {type: boolean, description: '`cut` marks a run with more evidence than one audit reads. Its figures are lower bounds.'}
            provisional: {type: boolean, description: '`provisional` marks a run that only the tap has seen, and that may yet prove to be part of another.'}
            set_aside: {type: string, description: '`set_aside` says why this trace could not be audited. The run then holds only what identifies it.'}
    RunCase:
      type: object
      required: [id, kind, tool, call, at, cause, step, at_least, at_most, span_ids]
      properties:
        id: {type: string, description: '`id` is the same in every audit of the run.'}
        kind: {$ref: '#/components/schemas/CaseKind'}
        tool: {type: string}
        call: {type: integer}
        at: {type: string, format: date-time}
        arguments: {type: string}
        arguments_hash: {type: string}
        undeclared: {type: boolean, description: '`undeclared` marks a tool that counts as a write only for the HTTP method it sent.'}
        cause: {type: string}
        step: {$ref: '#/components/schemas/Step'}
        at_least: {type: integer, description: '`at_least` and `at_most` bound how often the write may have happened.'}
        at_most: {type: integer}
        deduplicated: {type: boolean, description: '`deduplicated` marks a write that succeeded under the same key at a target declared to deduplicate. It happened exactly once, so the case closes by itself.'}
        reference: {type: string, description: '`reference` is the business reference to look up in the target.'}
        read_back_tool: {type: string, description: '`read_back_tool` is the tool that looked the write up, else the one declared for that.'}
        repeated_in: {type: array, items: {type: string}, description: '`repeated_in` lists the task''s other runs that sent the write again.'}
        first_in: {type: string, description: '`first_in` is the other run that had made a duplicated write before.'}
        by_name: {type: boolean, description: '`by_name` marks a tool that counts as a write only for its name. The case is inferred, and in no count.'}
        span_ids: {type: array, items: {type: string}}
    RunEntry:
      allOf:
        - $ref: '#/components/schemas/Figures'
        - type: object
          required: [id, service, name, start, end, outcome, multiplication, logged_attempts, time_lost_ns, findings, blind, sampled, cut]
          properties:
            id: {type: string}
            <<: *scope
            name: {type: string}
            task: {type: string}
            start: {type: string, format: date-time}
            end: {type: string, format: date-time}
            outcome: {$ref: '#/components/schemas/Outcome'}
            drill: {type: string}
            blocked: {type: boolean, description: '`blocked` marks a run that had a request refused by a budget or a stop.'}
            multiplication: {type: number}
            logged_attempts: {type: integer}
            time_lost_ns: {type: integer}
            findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
            blind: {type: boolean}
            sampled: {type: boolean}
            cut: {type: boolean}
            set_aside: {type: string, description: '`set_aside` says why this trace could not be audited. It then has no figures.'}
    ServiceSetup:
      type: object
      required: [service, libraries, runs, last_run, signals, answers_counted_twice]
      properties:
        service: {type: string}
        language: {type: string}
        libraries: {type: array, items: {type: string}, description: '`libraries` are the instrumentation scopes, each with its latest version.'}
        runs: {type: integer}
        last_run: {type: string, format: date-time}
        signals: {type: array, items: {$ref: '#/components/schemas/SignalSetup'}}
        answers_counted_twice: {type: integer, description: '`answers_counted_twice` counts the model answers that two runs report, as runs that release 1 audited can.'}
        usage_dropped_runs: {type: integer, description: "The runs in which a model span lost its usage to the SDK's limit on attributes."}
        unread: {type: array, items: {type: string}, description: 'The scopes whose spans hold model work in a form that cannot be read.'}
    Severity: {type: string, description: 'Known values: critical, warning.'}
    Sight: {type: string, description: 'Known values: visible, partly, missing, no_occasion.'}
    Signal:
      type: string
      description: 'Known values: sdk_retries, tool_requests, usage, cache_counts, arguments, retry_after, idempotency_keys, root_span, every_trace.'
    SignalSetup:
      type: object
      required: [signal, state, seen_runs, missing_runs]
      properties:
        signal: {$ref: '#/components/schemas/Signal'}
        state: {$ref: '#/components/schemas/Sight'}
        seen_runs: {type: integer}
        missing_runs: {type: integer}
        last_missing_run: {type: string, description: '`last_missing_run` is the id of the latest run that lacked it.'}
    Silence:
      type: object
      required: [id, reason, until]
      properties:
        id: {type: string}
        trigger_id: {type: string}
        <<: *scope
        reason: {type: string}
        until: {type: string, format: date-time}
        by: {type: string}
    SkipReason: {type: string, description: 'Known values: breaker_open, bad_arguments, not_sent, paused.'}
    SkippedTry:
      type: object
      required: [target, reason, at, span_ids]
      properties:
        target: {$ref: '#/components/schemas/Target'}
        reason: {$ref: '#/components/schemas/SkipReason'}
        at: {type: string, format: date-time}
        arguments: {type: string}
        arguments_hash: {type: string}
        error: {type: string}
        optional: {type: boolean, description: '`optional` marks a tool that the run can do without.'}
        told: {$ref: '#/components/schemas/Reply'}
        span_ids: {type: array, items: {type: string}}
    Snippet:
      type: object
      required: [file, title, closes, code]
      properties:
        file: {type: string}
        title: {type: string}
        note: {type: string}
        closes: {type: array, items: {$ref: '#/components/schemas/Signal'}}
        code: {type: string}
    Step: {type: string, description: 'Known values: same_key, read_back, stopped, blind_retry, repeated.'}
    Stop:
      type: object
      required: [id, reason, at]
      properties:
        id: {type: string}
        run: {type: string}
        task: {type: string}
        service: {type: string}
        reason: {type: string}
        by: {type: string, description: '`by` and `lifted_by` are absent where the server knows no names.'}
        at: {type: string, format: date-time}
        lifted: {type: string, format: date-time}
        lifted_by: {type: string}
    Target:
      type: object
      required: [kind, name]
      properties:
        kind: {$ref: '#/components/schemas/TargetKind'}
        provider: {type: string}
        name: {type: string}
    TargetKind: {type: string, description: 'Known values: model, tool.'}
    TimeoutMeaning: {type: string, description: 'Known values: unknown, not_applied.'}
    Tool:
      type: object
      required: [name, calls, attempts, failed_calls, failures, blind, effect, writes, open_cases, declaration, in_config]
      properties:
        name: {type: string}
        calls: {type: integer}
        attempts: {type: integer}
        failed_calls: {type: integer, description: '`failed_calls` never succeeded. `failures` counts failed attempts by class.'}
        failures: {type: object, additionalProperties: {type: integer}}
        blind: {type: boolean, description: '`blind` marks a tool that may have made attempts that no evidence shows.'}
        effect: {$ref: '#/components/schemas/Effect'}
        writes: {type: boolean, description: '`writes` marks a tool that was seen to write, or counted as a write.'}
        open_cases: {type: integer, description: '`open_cases` counts in all time.'}
        declaration: {nullable: true, allOf: [{$ref: '#/components/schemas/Declaration'}]}
        in_config: {type: boolean}
    ToolChange:
      type: object
      required: [declaration, in_config, at]
      properties:
        declaration: {nullable: true, allOf: [{$ref: '#/components/schemas/Declaration'}]}
        in_config: {type: boolean}
        by: {type: string}
        at: {type: string, format: date-time}
    TaskPass:
      allOf:
        - $ref: '#/components/schemas/Pass'
        - type: object
          required: [run_id]
          properties:
            run_id: {type: string}
    Totals:
      allOf: [{$ref: '#/components/schemas/Figures'}, {type: object, required: [runs], properties: {runs: {type: integer}}}]
    Trigger:
      type: object
      required: [id, event, name, limit, notify, in_config, changed]
      properties:
        id: {type: string}
        event: {$ref: '#/components/schemas/Event'}
        name: {type: string}
        <<: *scope
        target: {type: string}
        metric: {$ref: '#/components/schemas/Metric'}
        limit: {$ref: '#/components/schemas/Decimal'}
        per: {type: string}
        action: {$ref: '#/components/schemas/Action'}
        after: {type: string, description: '`after` is how long a case may stay open, or a service silent.'}
        weekday: {type: string, description: 'For a digest: its day, such as monday (the default).'}
        at: {type: string, description: 'For a digest: its time of day, such as 09:00 (the default).'}
        time_zone: {type: string, description: 'For a digest: an IANA name. The default is UTC.'}
        notify: {type: array, items: {$ref: '#/components/schemas/Channel'}}
        in_config: {type: boolean}
        changed: {type: string, format: date-time, description: '`changed` is when this version was saved. What happened before it does not alert.'}
        by: {type: string, description: '`by` is empty where the server knows no names.'}
    TriggerChange: {allOf: [{$ref: '#/components/schemas/Trigger'}, {type: object, properties: {removed: {type: boolean}}}]}
    TriggerWithHistory:
      allOf:
        - $ref: '#/components/schemas/Trigger'
        - type: object
          required: [history]
          properties:
            history: {type: array, items: {$ref: '#/components/schemas/TriggerChange'}}
            enforced: {type: array, items: {$ref: '#/components/schemas/Enforced'}}
    UnguardedTarget:
      type: object
      required: [service, kind, target, runs, needless_attempts, wasted_time_ns, last_seen]
      properties:
        service: {type: string}
        kind: {$ref: '#/components/schemas/TargetKind'}
        target: {type: string}
        runs: {type: integer}
        needless_attempts: {type: integer}
        wasted_time_ns: {type: integer}
        last_seen: {type: string, format: date-time}
    Usage:
      type: object
      required: [input_tokens, output_tokens]
      properties:
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cache_read_tokens: {type: integer}
        cache_write_tokens: {type: integer}
        cache_write_1h_tokens: {type: integer}
        reasoning_tokens: {type: integer}
        cache_write_12h_tokens: {type: integer}
        input_audio_tokens: {type: integer}
        input_image_tokens: {type: integer}
        cache_read_audio_tokens: {type: integer}
        cache_read_image_tokens: {type: integer}
        output_audio_tokens: {type: integer}
        output_image_tokens: {type: integer}
        web_searches: {type: integer}
        file_searches: {type: integer}
        other_tools: {type: string, description: '`other_tools` names the built-in tools that were used and whose fee the answer does not determine.'}
        tier: {type: string, description: '`tier` is such as "batch", "flex", "priority" or "fast", and empty for the standard rate.'}
        geo: {type: string, description: '`geo` is the geography that inference was confined to, such as "us".'}
        steps: {type: array, items: {$ref: '#/components/schemas/Inference'}, description: '`steps` are the parts of the counts that were inferences of their own.'}
        stated_usd: {$ref: '#/components/schemas/Decimal'}
        waived: {type: boolean, description: '`waived` marks tokens that the provider counts and does not bill: a refusal before any output.'}
        from_tap: {type: boolean, description: '`from_tap` marks usage that only the tap reported.'}
        lower_bound: {type: boolean, description: '`lower_bound` marks usage read from a stream that was cut.'}
        summed: {type: boolean, description: "The usage of several requests, as an agent's span reports it."}
        omits: {type: string, description: 'Work that may have been billed and that the sender does not count, such as `thinking`.'}
        cache_unseen: {type: boolean, description: 'The sender does not say how much input the cache served, so the cost is at most the price.'}
    Inference:
      type: object
      required: [kind, input_tokens, output_tokens]
      properties:
        kind: {type: string, description: '`kind` is such as "compaction" or "advisor".'}
        model: {type: string, description: '`model` is empty for the model that answered.'}
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cache_read_tokens: {type: integer}
        cache_write_tokens: {type: integer}
        cache_write_1h_tokens: {type: integer}
    Visibility:
      type: object
      properties:
        language: {type: string}
        instrumentation: {type: array, items: {type: string}, description: '`instrumentation` lists the scopes that made the evidence, as "name version".'}
        seen: {type: array, items: {$ref: '#/components/schemas/Signal'}}
        missing: {type: array, items: {$ref: '#/components/schemas/Signal'}}
        blind: {type: array, items: {$ref: '#/components/schemas/BlindSpot'}, description: '`blind` is empty when no layer''s retries are known to be hidden.'}
        usage_dropped: {type: boolean, description: 'A model span has no usage, and lost attributes to the limit of its SDK.'}
        counted_in: {type: array, items: {type: string}, description: 'Runs that describe some of the same model requests, and count them in place of this one.'}
        unread: {type: array, items: {type: string}, description: "The scopes whose spans hold model work in a form that cannot be read. The run's figures leave it out."}
        sampled: {type: boolean, description: '`sampled` marks a trace kept by probability sampling: totals over runs are lower bounds.'}
    Waste:
      type: object
      required: [findings, runs, wasted_usd, wasted_time_ns, wasted_attempts, trend]
      properties:
        findings: {type: integer}
        runs: {type: integer}
        wasted_usd: {$ref: '#/components/schemas/Decimal'}
        wasted_time_ns: {type: integer}
        wasted_attempts: {type: integer}
        unpriced: {type: boolean, description: '`unpriced` marks money that may be too low, as a run had attempts with no price, or with usage that is missing or partial.'}
        upper_bound: {type: boolean, description: '`upper_bound` marks money that may be too high: it is inferred, or a run had attempts whose cache counts cannot be seen.'}
        trend: {type: array, items: {type: integer}, description: '`trend` counts the findings in each bucket.'}
    WatchDraft:
      type: object
      required: [name, event]
      properties:
        name: {type: string}
        event: {type: string, enum: [unknown_write, case_open, breaker_trip, bill_gap, service_silent, regression, digest]}
        <<: *scope
        weekday: {type: string, description: 'For a digest: its day, such as monday (the default).'}
        at: {type: string, description: 'For a digest: its time of day, such as 09:00 (the default).'}
        time_zone: {type: string, description: 'For a digest: an IANA name. The default is UTC.'}
        target: {type: string}
        limit: {oneOf: [{type: number}, {type: string}], description: 'Dollars, for bill_gap.'}
        after: {type: string, description: 'A duration, for case_open and service_silent.'}
        notify: {type: array, items: {$ref: '#/components/schemas/ChannelDraft'}}
    WhatIf:
      type: object
      required: [grade, assumptions, recorded, chosen, usual]
      properties:
        grade: {$ref: '#/components/schemas/Grade'}
        assumptions: {type: array, items: {type: string}}
        recorded: {$ref: '#/components/schemas/WhatIfRecorded'}
        chosen: {nullable: true, allOf: [{$ref: '#/components/schemas/WhatIfResult'}]}
        usual: {type: array, items: {$ref: '#/components/schemas/WhatIfResult'}, description: '`usual` holds the common remedies, each alone.'}
    WhatIfAdvice:
      type: object
      required: [retries, thin]
      properties:
        retries: {type: integer}
        thin: {type: boolean, description: '`thin` marks advice that rests on too few rescued calls to trust.'}
    WhatIfCurve:
      type: object
      required: [target, attempts, recommended_per_call]
      properties:
        target: {$ref: '#/components/schemas/Target'}
        attempts: {type: array, items: {$ref: '#/components/schemas/WhatIfOdds'}, description: '`attempts` has an entry for each attempt number, from 1.'}
        recommended_per_call: {$ref: '#/components/schemas/WhatIfAdvice'}
    WhatIfLoss:
      type: object
      required: [run_id, service, call, attempt, target, at]
      properties:
        run_id: {type: string}
        service: {type: string}
        call: {type: integer, description: '`call` is the position in the run''s calls, and `attempt` that of the success, both from 1.'}
        attempt: {type: integer}
        target: {$ref: '#/components/schemas/Target'}
        at: {type: string, format: date-time}
    WhatIfOdds: {type: object, required: [reached, succeeded], properties: {reached: {type: integer}, succeeded: {type: integer}}}
    WhatIfPolicy:
      type: object
      properties:
        layer: {type: string, description: '`layer` is the only one that retries. A layer that only falls back to another model stays on.'}
        budget: {type: integer, description: '`budget` is the most retries of one run, counted as a budget counts them.'}
        stop_on_permanent: {type: boolean, description: '`stop_on_permanent` never sends a target again what it refused for good.'}
        loop_rounds: {type: integer, description: '`loop_rounds` is the most rounds of a loop.'}
        resume: {type: boolean, description: '`resume` has a job that failed carry on from a checkpoint, and not start over.'}
        breaker_after: {type: integer, description: '`breaker_after` failures in a row open a service''s breaker for a target, for `cooldown_ns`.'}
        cooldown_ns: {type: integer}
    WhatIfRecorded:
      type: object
      required: [runs, calls, attempts, cost_usd, rescued_calls, blind_runs, targets, recommended_budget]
      properties:
        runs: {type: integer}
        calls: {type: integer}
        attempts: {type: integer}
        cost_usd: {$ref: '#/components/schemas/Decimal'}
        rescued_calls: {type: integer, description: '`rescued_calls` calls succeeded on a retry or a correction.'}
        blind_runs: {type: integer, description: '`blind_runs` may hide retries.'}
        targets: {type: array, items: {$ref: '#/components/schemas/WhatIfCurve'}, description: '`targets` holds those that were retried, by their number of retries.'}
        recommended_budget: {nullable: true, allOf: [{$ref: '#/components/schemas/WhatIfAdvice'}]}
    WhatIfResult:
      type: object
      required: [policy, attempts_saved, saved_usd, time_saved_ns, uncosted_attempts, untimed_attempts, calls_lost, calls_refused, loops_stopped, polls_stopped, losses]
      properties:
        policy: {$ref: '#/components/schemas/WhatIfPolicy'}
        attempts_saved: {type: integer}
        saved_usd: {$ref: '#/components/schemas/Decimal'}
        time_saved_ns: {type: integer}
        uncosted_attempts: {type: integer, description: '`uncosted_attempts` and `untimed_attempts` count the cut attempts that `saved_usd` and `time_saved_ns` leave out.'}
        untimed_attempts: {type: integer}
        calls_lost: {type: integer, description: '`calls_lost` succeeded only thanks to a retry that is cut.'}
        calls_refused: {type: integer, description: '`calls_refused` succeeded at the first try, which an open breaker would have refused.'}
        saved_at_most: {type: boolean, description: '`saved_at_most` marks a `saved_usd` that may be too high, as cache counts cannot be seen.'}
        loops_stopped: {type: integer}
        polls_stopped: {type: integer, description: '`polls_stopped` are the stopped loops that waited for something, and would have given up.'}
        losses: {type: array, items: {$ref: '#/components/schemas/WhatIfLoss'}, description: '`losses` are the first of the lost and the refused calls.'}
