import flask

import minrisk as mr

policy, app = mr.load("loans.minrisk"), flask.Flask(__name__)
app.register_error_handler(mr.InputError, lambda error: ({"error": str(error)}, 400))


@app.post("/decide")
def decide():
    return policy.decide_one(flask.request.get_json())
