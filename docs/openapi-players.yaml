openapi: 3.1.0
info:
  title: tickshard's players' address
  version: '1'
  description: >-
    What a game's client asks over HTTP, and the requests that open its WebSockets. A page of any origin may call the
    routes under `/api`. Times are Unix milliseconds, and a body may have 64 KiB. Every other path is a file.
servers:
  - url: http://127.0.0.1:3536
security:
  - joinToken: []
  - joinTokenInQuery: []

paths:
  /api/accounts/guest:
    post:
      operationId: getGuest
      summary: Makes a guest, or renews a guest's token.
      security: []
      requestBody: { content: { application/json: { schema: { type: object, properties: { token: { type: string, description: The token to renew. } } } } } }
      responses:
        '200':
          description: The guest.
          content:
            application/json:
              schema:
                type: object
                required: [id, token, expiresAt, renewAt]
                properties: { id: { type: string }, token: { type: string }, expiresAt: { type: integer }, renewAt: { type: integer } }
        '400': { $ref: '#/components/responses/Failure', description: '`invalid_request` or `invalid_token`.' }
        '404': { $ref: '#/components/responses/NotEnabled' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/games/{game}/quick-join:
    parameters: [{ $ref: '#/components/parameters/game' }]
    post:
      operationId: quickJoin
      summary: Holds a seat in the fullest public room that has these options, or in a new one.
      requestBody: { content: { application/json: { schema: { type: object, properties: { options: { $ref: '#/components/schemas/Options' } } } } } }
      responses:
        '200': { $ref: '#/components/responses/Seat' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NoSuchGame' }
        '422': { $ref: '#/components/responses/Refused' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/games/{game}/rooms:
    parameters: [{ $ref: '#/components/parameters/game' }]
    post:
      operationId: createRoom
      summary: Makes a room, and holds a seat in it.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                options: { $ref: '#/components/schemas/Options' }
                private: { type: boolean, default: false, description: Only its code leads to it. }
      responses:
        '201': { $ref: '#/components/responses/Seat' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NoSuchGame' }
        '422': { $ref: '#/components/responses/Refused' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
    get:
      operationId: listRooms
      summary: Lists public rooms, the newest first.
      description: 'As a WebSocket, it sends the page with `"t": "rooms"` at once, and again whenever that changes.'
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100, default: 50 } }
        - { name: after, in: query, description: The `next` of the page before., schema: { type: string } }
        - { name: open, in: query, description: Only rooms that a newcomer could join., schema: { type: boolean } }
        - name: filters
          in: query
          description: Up to 8 parameters that are named `options.FIELD` or `info.FIELD`.
          style: form
          explode: true
          schema: { type: object, maxProperties: 8, additionalProperties: { type: string } }
      responses:
        '101': { description: The WebSocket is open. }
        '200': { description: One page., content: { application/json: { schema: { $ref: '#/components/schemas/RoomList' } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NoSuchGame' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/games/{game}/join-code:
    parameters: [{ $ref: '#/components/parameters/game' }]
    post:
      operationId: joinByCode
      summary: Holds a seat in the room that has this code.
      requestBody: { $ref: '#/components/requestBodies/Code' }
      responses:
        '200': { $ref: '#/components/responses/Seat' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_code`, `no_such_game` or `not_enabled`.' }
        '409': { $ref: '#/components/responses/Failure', description: '`room_full` or `room_closed`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/parties:
    post:
      operationId: createParty
      summary: Makes a party, and leaves any other.
      responses:
        '201': { $ref: '#/components/responses/Party' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NotEnabled' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/parties/join:
    post:
      operationId: joinParty
      summary: Joins the party that has this code, and leaves any other.
      requestBody: { $ref: '#/components/requestBodies/Code' }
      responses:
        '200': { $ref: '#/components/responses/Party' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_code` or `not_enabled`.' }
        '409': { $ref: '#/components/responses/Failure', description: '`party_full`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/parties/mine:
    get:
      operationId: getParty
      summary: Shows the player's party.
      responses:
        '200': { $ref: '#/components/responses/Party' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_party` or `not_enabled`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
    delete:
      operationId: leaveParty
      summary: Leaves the player's party, if they have one.
      responses:
        '200': { description: They are in no party., content: { application/json: { schema: { type: object, properties: {} } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NotEnabled' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/players/me:
    get:
      operationId: getProfile
      summary: Reads the player's own profile.
      responses:
        '200': { $ref: '#/components/responses/Profile' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NotEnabled' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/players/me/name:
    put:
      operationId: setName
      summary: Changes the name in the player's own profile.
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [name], properties: { name: { type: string, description: 1 to 64 characters. } } }
      responses:
        '200': { $ref: '#/components/responses/Profile' }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NotEnabled' }
        '409': { $ref: '#/components/responses/Failure', description: '`profile_moved`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/leaderboards/{stat}:
    get:
      operationId: getLeaderboard
      summary: Reads a leaderboard, the highest value first, and the player's own rank.
      parameters:
        - { name: stat, in: path, required: true, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100, default: 20 } }
        - { name: offset, in: query, schema: { type: integer, minimum: 0, default: 0 } }
      responses:
        '200': { description: One page., content: { application/json: { schema: { $ref: '#/components/schemas/Leaderboard' } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/NotEnabled' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/replays/{replay}:
    get:
      operationId: getReplay
      summary: Reads the summary of a finished match's replay. If the game lets anyone watch, it needs no token.
      security: [{ joinToken: [] }, { joinTokenInQuery: [] }, {}]
      parameters: [{ $ref: '#/components/parameters/replay' }]
      responses:
        '200': { description: The summary., content: { application/json: { schema: { $ref: '#/components/schemas/Replay' } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_replay`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /api/replays/{replay}/{part}:
    get:
      operationId: getReplayPart
      summary: Reads one part of a replay.
      security: [{ joinToken: [] }, { joinTokenInQuery: [] }, {}]
      parameters: [{ $ref: '#/components/parameters/replay' }, { name: part, in: path, required: true, schema: { type: integer, minimum: 0 } }]
      responses:
        '200': { description: The part., content: { application/json: { schema: { $ref: '#/components/schemas/ReplayPart' } } } }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '403': { $ref: '#/components/responses/Forbidden' }
        '404': { $ref: '#/components/responses/Failure', description: '`no_such_replay`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }

  /rooms/{game}/{room}:
    parameters:
      - { $ref: '#/components/parameters/game' }
      - { name: room, in: path, required: true, schema: { type: string, pattern: '^[A-Za-z0-9_-]{1,64}$' } }
    get:
      operationId: connectToRoom
      summary: Opens a WebSocket to a room. `room-protocol.md` has its parameters and frames.
      description: Browsers hide the answer to an upgrade. A POST to the same address gets the same refusal, or 426.
      responses:
        '101': { description: The WebSocket is open. }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '404': { $ref: '#/components/responses/Failure', description: The server has no such game or queue. }
        '426': { $ref: '#/components/responses/Failure', description: '`upgrade_required`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /queues/{queue}:
    get:
      operationId: waitInQueue
      summary: Opens a WebSocket that waits for a match. `room-protocol.md` has its frames.
      description: Browsers hide the answer to an upgrade. A POST to the same address gets the same refusal, or 426.
      parameters:
        - { name: queue, in: path, required: true, schema: { type: string } }
        - { name: ticket, in: query, description: A random word that the client keeps for one search., schema: { type: string } }
        - { name: region, in: query, schema: { type: string } }
        - { name: options, in: query, content: { application/json: { schema: { $ref: '#/components/schemas/Options' } } } }
      responses:
        '101': { description: The WebSocket is open. }
        '400': { $ref: '#/components/responses/Invalid' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '404': { $ref: '#/components/responses/Failure', description: The server has no such game or queue. }
        '426': { $ref: '#/components/responses/Failure', description: '`upgrade_required`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /{version}/ws:
    get:
      operationId: connectToRelay
      summary: Opens a WebSocket to the relay. `asyncapi.json` has its messages.
      security: []
      parameters: [{ $ref: '#/components/parameters/version' }]
      responses:
        '101': { description: The WebSocket is open. }
        '403': { $ref: '#/components/responses/Failure', description: '`origin_not_allowed`.' }
        '404': { $ref: '#/components/responses/Failure', description: '`relay_off`.' }
        '429': { $ref: '#/components/responses/RateLimited' }
        '503': { $ref: '#/components/responses/Unavailable' }
  /{version}/client-config:
    get:
      operationId: getRelayConfig
      summary: Gives the size of the largest message that the relay sends.
      security: []
      parameters: [{ $ref: '#/components/parameters/version' }]
      responses:
        '200':
          description: The size, in bytes.
          content:
            application/json:
              schema: { type: object, required: [max_outbound_message_size], properties: { max_outbound_message_size: { type: integer } } }
        '404': { $ref: '#/components/responses/Failure', description: '`relay_off`.' }

  /api/time:
    get:
      operationId: getTime
      summary: Gives the time that games read.
      security: []
      responses:
        '200': { description: The time., content: { text/plain: { schema: { type: string, pattern: '^[0-9]+$' } } } }
  /health:
    get:
      operationId: getHealth
      summary: Answers while the process runs. `/v2/health` is the same.
      security: []
      responses:
        '200': { $ref: '#/components/responses/Ok' }
  /readyz:
    get:
      operationId: getReadiness
      summary: Says whether newcomers are served. `/v2/readyz` is the same.
      security: []
      responses:
        '200': { $ref: '#/components/responses/Ok' }
        '503': { description: Why they are not., content: { text/plain: { schema: { type: string } } } }

components:
  securitySchemes:
    joinToken: { type: http, scheme: bearer, description: 'A join token. One with a scope opens only its room, that room''s replays, or its queue.' }
    joinTokenInQuery: { type: apiKey, in: query, name: token, description: 'The same, for a browser''s WebSocket.' }

  parameters:
    game: { name: game, in: path, required: true, schema: { type: string } }
    replay: { name: replay, in: path, required: true, schema: { type: string } }
    version: { name: version, in: path, required: true, schema: { enum: [v2, v3] } }

  requestBodies:
    Code:
      required: true
      content:
        application/json:
          schema: { type: object, required: [code], properties: { code: { type: string, description: As the player typed it. } } }

  responses:
    Ok: { description: All is well., content: { text/plain: { schema: { const: OK } } } }
    Seat:
      description: A seat is held for 30 s. Connect to the room with the same token.
      content:
        application/json:
          schema: { type: object, required: [room, code], properties: { room: { type: string }, code: { type: string } } }
    Party: { description: The party., content: { application/json: { schema: { $ref: '#/components/schemas/Party' } } } }
    Profile: { description: The profile as it is now., content: { application/json: { schema: { $ref: '#/components/schemas/Profile' } } } }
    Failure: { description: The request has failed., content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Invalid: { description: '`invalid_request`, `invalid_options`, `invalid_filter`, `invalid_name`, `bad_address`, or `token_invalid` for malformed claims.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Unauthorized: { description: '`token_missing`, `token_invalid`, `token_expired` or `token_for_another_room`.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Forbidden: { description: '`banned`, or `forbidden` for a replay that is not for this player.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    NoSuchGame: { description: '`no_such_game`, or `not_enabled` if its rooms cannot be found.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    NotEnabled: { description: '`not_enabled`: the server or its games do not offer this.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    Refused: { description: 'The game has refused, and `error` is its reason.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } } } }
    RateLimited: { description: '`rate_limited` or `too_many_reservations`. A limit on connections answers in plain text.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } }, text/plain: {} } }
    Unavailable: { description: '`unavailable`, `too_many_rooms` or `too_many_parties`. Try again later. A limit on connections answers in plain text.', content: { application/json: { schema: { $ref: '#/components/schemas/Failure' } }, text/plain: {} } }

  schemas:
    Failure:
      type: object
      required: [error, message]
      properties: { error: { type: string, description: A code for programs. }, message: { type: string, description: Words for people. } }
    Options: { type: [object, 'null'], description: What the game's creation hook reads. 2 KiB at most. }
    RoomList:
      type: object
      required: [rooms, next]
      properties:
        rooms:
          type: array
          items:
            type: object
            required: [room, code, players, maxPlayers, open, options, info]
            properties:
              room: { type: string }
              code: { type: string }
              players: { type: integer, description: Seats that are taken or held. }
              maxPlayers: { type: integer }
              open: { type: boolean }
              options: { type: object }
              info: { description: What the room publishes of itself. }
        next: { type: [string, 'null'], description: Null on the last page. A page may be short and still have one. }
    Party:
      type: object
      required: [code, members]
      properties:
        code: { type: string }
        members:
          type: array
          items: { type: object, required: [id, name], properties: { id: { type: string }, name: { type: [string, 'null'] } } }
    Profile:
      type: object
      required: [id, name, stats, data, generation]
      properties:
        id: { type: string }
        name: { type: [string, 'null'] }
        stats: { type: object, additionalProperties: { type: number } }
        data: { type: object }
        generation: { type: integer, description: How often it has been erased. }
        movedTo: { type: string, description: The id that it has moved to. }
    Leaderboard:
      type: object
      required: [stat, total, entries, you]
      properties:
        stat: { type: string }
        total: { type: integer }
        entries:
          type: array
          items:
            type: object
            required: [rank, id, name, value]
            properties:
              rank: { type: integer, description: From 1. Equal values share a rank. }
              id: { type: string }
              name: { type: [string, 'null'] }
              value: { type: number }
        you: { type: [object, 'null'], required: [rank, value], properties: { rank: { type: integer }, value: { type: number } } }
    Replay:
      type: object
      required: [id, game, gameVersion, tickRate, patchRate, endedAt, durationMs, parts, truncated, audience]
      properties:
        id: { type: string }
        game: { type: string }
        gameVersion: { type: integer }
        tickRate: { type: integer }
        patchRate: { type: integer }
        endedAt: { type: integer }
        durationMs: { type: integer }
        parts: { type: array, description: 'When each part begins, in ms from the start.', items: { type: integer } }
        truncated: { type: boolean, description: The match went on after the recording had reached its limit. }
        audience: { enum: [backend, players, anyone] }
    ReplayPart:
      type: array
      description: Pairs of a time in ms and a spectator's frame. A part begins with a `presence` and a `state`.
      items: { type: array, minItems: 2, maxItems: 2, items: { type: [integer, object] } }
