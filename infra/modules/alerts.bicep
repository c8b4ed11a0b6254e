// Alerts on the app's structured logs, which Application Insights keeps as traces.

@description('Also the name of the Log Analytics workspace.')
param name string
param location string
param email string
param lagSeconds int

var rules = [
  {
    name: 'stopped'
    severity: 1
    summary: 'A task has stopped or keeps failing, and its input is piling up. "headrace status" says why, and the way forward.'
    filter: 'line.event == "headrace.stopped" or (line.event == "headrace.failing" and tolong(line.seconds) >= 60)'
  }
  {
    name: 'lag'
    severity: 2
    summary: 'A stage has left a record unread for over ${lagSeconds} seconds. See "headrace status".'
    filter: 'line.event == "headrace.lag" and tolong(line.lagSeconds) > ${lagSeconds}'
  }
  {
    name: 'dead-letters'
    severity: 2
    summary: 'Records have become dead letters. See "headrace dead-letters".'
    filter: 'line.event == "headrace.dead_letters"'
  }
]

resource workspace 'Microsoft.OperationalInsights/workspaces@2023-09-01' existing = {
  name: name
}

resource recipients 'Microsoft.Insights/actionGroups@2023-01-01' = {
  name: name
  location: 'global'
  properties: {
    groupShortName: 'headrace'
    enabled: true
    emailReceivers: empty(email) ? [] : [{ name: 'operator', emailAddress: email, useCommonAlertSchema: true }]
  }
}

resource alerts 'Microsoft.Insights/scheduledQueryRules@2023-12-01' = [
  for rule in rules: {
    name: '${name}-${rule.name}'
    location: location
    kind: 'LogAlert'
    properties: {
      description: rule.summary
      severity: rule.severity
      enabled: true
      scopes: [workspace.id]
      evaluationFrequency: 'PT5M'
      // Longer than the frequency, because a line takes minutes to be ingested.
      windowSize: 'PT15M'
      autoMitigate: true
      // A new workspace has no tables until the app first writes to it.
      skipQueryValidation: true
      criteria: {
        allOf: [
          {
            query: 'AppTraces | where Message has "headrace" | extend line = parse_json(Message) | where ${rule.filter}'
            timeAggregation: 'Count'
            operator: 'GreaterThan'
            threshold: 0
            failingPeriods: { numberOfEvaluationPeriods: 1, minFailingPeriodsToAlert: 1 }
          }
        ]
      }
      actions: { actionGroups: [recipients.id] }
    }
  }
]
